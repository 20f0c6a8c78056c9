import zipfile
from itertools import product
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pandas as pd
import pytest
from openpyxl.chart import LineChart, Reference

from tests.apply import loggers
from tests.apply.audits import audit
from tests.apply.loggers import LOGGERS, RIGHT, WRONG, contents, steps
from usn import UsnError, apply_audit
from usn.formats.delimited import Delimited

# In these, the first and the last episode are not dropped as the others are.
WITH_EDGE_CASES = [
    "json_list",
    "rllib",
    "rllib_policies",
    "imitation_archive",
    "last_rows_and_names",
]


def saved(layout, folder, table):
    name, save, _ = LOGGERS[layout]
    Path(folder).mkdir()
    save(table, Path(folder, name))
    return Path(folder, name)


@pytest.mark.parametrize(
    ("layout", "dropped"), [*product(LOGGERS, [None, 1]), *product(WITH_EDGE_CASES, [0, 2])]
)
def test_the_copy_is_what_the_logger_would_have_saved_of_the_right_steps(layout, dropped):
    source = saved(layout, "logs", steps(WRONG))
    before, right = contents(source), steps(RIGHT)
    audit(source, [("scattered", True, RIGHT)], **LOGGERS[layout][2])

    ids = [] if dropped is None else [f"@{dropped}"]
    applied = apply_audit("audit", Path("fixed", source.name), drop_episodes=ids)

    is_kept = np.repeat([0, 1, 2], loggers.LENGTHS) != dropped
    assert contents(applied.output) == contents(saved(layout, "right", right[is_kept]))
    assert applied.summary()["changed"] == (WRONG != RIGHT)[is_kept].sum()
    assert all(
        (source.parent / file).exists() or (source / file).exists()
        for file in applied.changes["file"]
    )
    assert contents(source) == before
    assert {path.name for path in Path("fixed").iterdir()} == {source.name, applied.record.name}


@pytest.mark.parametrize("layout", ["spreadsheet_text", "workbook", "parquet", "flat_hdf5"])
def test_with_no_fixes_the_copy_has_the_same_bytes(layout):
    source = saved(layout, "logs", steps(WRONG))
    audit(source, [], **LOGGERS[layout][2])
    applied = apply_audit("audit", source.name)
    assert applied.output.read_bytes() == source.read_bytes()
    assert pd.read_csv(applied.record).empty


def test_files_that_were_named_one_by_one_come_back_in_a_folder():
    source = saved("file_per_episode", "logs", steps(WRONG))
    audit(list(source.glob("*.csv")), [("scattered", True, RIGHT)])
    applied = apply_audit("audit", "fixed", drop_episodes=["run_8.csv"])
    right = contents(saved("file_per_episode", "right", steps(RIGHT)))
    assert contents("fixed") == {name: right[name] for name in ("run_0.csv", "run_14.csv")}
    assert applied.changes["file"].unique().tolist() == ["run_0.csv", "run_8.csv", "run_14.csv"]


def test_minaris_file_alone_comes_back_as_a_file():
    source, right = (
        saved("minari_hdf5", folder, steps(actions)) / "data/main_data.hdf5"
        for folder, actions in [("logs", WRONG), ("right", RIGHT)]
    )
    audit(source, [("scattered", True, RIGHT)])
    assert contents(apply_audit("audit", "fixed.hdf5").output) == contents(right)


def test_a_linked_file_is_copied_and_not_written_through():
    real = saved("file_per_episode", "store", steps(WRONG))
    before = contents(real)
    Path("links").mkdir()
    for file in real.iterdir():
        Path("links", file.name).symlink_to(file.absolute())
    audit("links", [("scattered", True, RIGHT)])
    apply_audit("audit", "fixed")
    assert contents(real) == before
    assert contents("fixed") == contents(saved("file_per_episode", "right", steps(RIGHT)))


@pytest.mark.parametrize("suffix", [".npz", ".npy", ".h5", ".csv", ".parquet"])
def test_a_name_may_be_longer_than_any_in_the_file(suffix):
    arrays = {"obs": np.arange(3.0), "action": np.array([b"up", b"no", b"up"])}
    table = pd.DataFrame(arrays | {"action": pd.Categorical(["up", "no", "up"])})
    {
        ".npz": lambda path: np.savez(path, **arrays),
        ".npy": lambda path: np.save(path, np.rec.fromarrays(arrays.values(), names=[*arrays])),
        ".h5": lambda path: loggers.save_hdf5(path, arrays),
        ".csv": table.to_csv,
        ".parquet": table.to_parquet,
    }[suffix](f"log{suffix}")
    names = ["up", "no", 'far, so "far" up']
    audit(f"log{suffix}", [("stuck", True, {1: 2})], action_names=names)
    applied = apply_audit("audit", f"fixed{suffix}")
    assert audit(applied.output, [], "again", action_names=names).actions.tolist() == [0, 2, 0]


def test_a_name_is_spelt_as_the_file_mostly_spells_it_and_keeps_the_cells_padding():
    text = 'obs, action\n1, Left\n2, LEFT\n3, LEFT\n4,  right \n5, "right"'
    Path("log.csv").write_text(text)
    audit("log.csv", [("swapped", True, {3: 0, 4: 0})], action_names=["left", "right"])
    applied = apply_audit("audit", "fixed.csv")
    assert Path("fixed.csv").read_text() == text.replace("right", "LEFT")
    assert "no step with 'right'" in applied.notes[0]


def test_a_word_that_only_a_dropped_episode_observed_does_not_stop_the_copy():
    table = steps(WRONG).rename(columns={"who": "obs_gear"})
    table.to_csv("log.csv", index=False)
    audit("log.csv", [])
    apply_audit("audit", "fixed.csv", drop_episodes=[1008])
    assert Path("fixed.csv").read_text() == table[table["episode"] != 1008].to_csv(index=False)


def test_a_dropped_episode_leaves_no_bytes_in_an_hdf5_file():
    with h5py.File("log.h5", "w") as file:
        for number in range(2):
            file[f"demo_{number}/obs"], file[f"demo_{number}/actions"] = np.eye(2), [0, 1]
            file[f"demo_{number}/who"] = np.array([f"pilot {number}"], "S7")
    audit("log.h5", [])
    copied = apply_audit("audit", "fixed.h5", drop_episodes=[0]).output.read_bytes()
    assert b"pilot 1" in copied and b"pilot 0" not in copied


def test_a_workbook_keeps_its_charts_and_formulas_and_then_its_rows():
    steps(WRONG).to_excel("log.xlsx", index=False)
    book, chart = openpyxl.load_workbook("log.xlsx"), LineChart()
    chart.add_data(Reference(book.active, min_col=1, min_row=2, max_row=13))
    book.create_sheet("Totals").add_chart(chart)
    book["Totals"]["A1"] = "=SUM(Sheet1!D2:D13)"
    book.save("log.xlsx")
    audit("log.xlsx", [("scattered", True, RIGHT)])
    apply_audit("audit", "fixed.xlsx")

    assert pd.read_excel("fixed.xlsx")["action"].tolist() == RIGHT.tolist()
    with zipfile.ZipFile("log.xlsx") as old, zipfile.ZipFile("fixed.xlsx") as new:
        differing = {name for name in old.namelist() if old.read(name) != new.read(name)}
    assert differing == {"xl/worksheets/sheet1.xml"}
    with pytest.raises(UsnError, match=r"refer to its rows.*relabelled\.parquet"):
        apply_audit("audit", "fewer.xlsx", drop_episodes=[1001])


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("unpickled"),)


def test_a_pickled_array_is_copied_unopened_and_cannot_lose_an_episode():
    table = steps(WRONG).drop(columns="who")
    np.savez("log.npz", **table, infos=np.array([Trap()] * 12))
    audit("log.npz", [("scattered", True, RIGHT)])
    apply_audit("audit", "fixed.npz")
    with zipfile.ZipFile("log.npz") as old, zipfile.ZipFile("fixed.npz") as new:
        assert old.read("infos.npy") == new.read("infos.npy")
    with pytest.raises(UsnError, match="'infos' is an array of pickled objects"):
        apply_audit("audit", "fewer.npz", drop_episodes=[1001])
    assert not Path("unpickled").exists()


def test_an_action_that_the_arrays_type_cannot_hold_is_refused():
    np.savez("log.npz", obs=np.eye(3), actions=[True, False, True])
    audit("log.npz", [("scattered", True, {0: 2})], n_actions=3)
    with pytest.raises(UsnError, match="other actions than intended"):
        apply_audit("audit", "fixed.npz")
    assert {path.name for path in Path().iterdir()} == {"log.npz", "audit"}


def test_a_copy_that_reads_back_wrongly_does_not_replace_the_earlier_one(monkeypatch):
    source = saved("plain_text", "logs", steps(WRONG))
    audit(source, [("scattered", True, RIGHT)])
    earlier = apply_audit("audit", "fixed.csv").output.read_bytes()

    def write_badly(self, edit, copy):
        steps(RIGHT).assign(obs_1=0).to_csv(copy.target(self.path), index=False)

    monkeypatch.setattr(Delimited, "write", write_badly)
    with pytest.raises(UsnError, match="other observations than intended"):
        apply_audit("audit", "fixed.csv")
    assert Path("fixed.csv").read_bytes() == earlier


def test_an_episode_that_the_import_left_out_stays_when_its_neighbour_is_dropped():
    table = steps(WRONG)
    table.loc[table["episode"] == 1008, "obs_0"] = None
    table.to_csv("log.csv", index=False)
    audit("log.csv", [], split_at_missing=True)
    apply_audit("audit", "fixed.csv", drop_episodes=[1001])
    assert Path("fixed.csv").read_text() == table[4:].to_csv(index=False)
