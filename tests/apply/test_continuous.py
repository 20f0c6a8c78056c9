"""Continuous actions and trimmed episodes, in the layouts that discrete ones have too."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.apply import loggers
from tests.apply.audits import audit, continuous_audit, run
from tests.apply.loggers import LOGGERS, contents, steps
from usn import UsnError, apply_audit
from usn.demonstrations import import_demonstrations, write_demonstrations

WRONG = np.arange(12) / 4 + 0.125
RIGHT = np.where(np.arange(12) % 5, WRONG, -0.375)
TAKE_FLOATS = [
    *("plain_text", "spreadsheet_text", "shuffled_rows", "final_rows", "workbook"),
    *("parquet_batches", "rllib", "json_columns", "json_pairs", "json_nested_steps"),
    *("imitation_archive", "stacked_episodes", "matrix", "record_array", "d3rlpy"),
    *("imitation_folder", "file_per_episode", "folder_per_episode", "two_files"),
]
# These have no place for a shorter episode.
STACKED = ["stacked_episodes", "stacked_tables"]
LOG = """obs;action_arm;action_grip;episode
1,5;0,250;1;7
2,5;+0,50;0;7
3,5;1e-3;0;7
4,5;0,750;1;8
"""


def saved(layout, folder, table):
    name, save, _ = LOGGERS[layout]
    Path(folder).mkdir()
    save(table, Path(folder, name))
    return Path(folder, name)


@pytest.mark.parametrize("layout", TAKE_FLOATS)
def test_the_copy_is_what_the_logger_would_have_saved_of_the_right_values(layout):
    source = saved(layout, "logs", steps(WRONG))
    continuous_audit(source, [("scattered", True, RIGHT[:, None])], **LOGGERS[layout][2])
    applied = apply_audit("audit", Path("fixed", source.name))
    assert contents(applied.output) == contents(saved(layout, "right", steps(RIGHT)))


def trim(layout):
    source = saved(layout, "logs", steps(loggers.WRONG))
    recorded = audit(source, [("scattered", True, loggers.RIGHT)], **LOGGERS[layout][2])
    idle = {"id": [1, 2, 3], "kind": "idle", "applied": False, "episode": [0, 2, 2]}
    idle = pd.DataFrame(idle | {"start": [3, 0, 4], "stop": [4, 2, 5]})
    pd.concat([pd.read_csv("audit/faults.csv"), idle]).to_csv("audit/faults.csv")
    out = Path("fixed", source.name)
    fixed = apply_audit("audit", out, trim_idle=True, keep_stale="*.mp4").output
    return recorded, ~np.isin(np.arange(12), [3, 7, 8, 11]), fixed


@pytest.mark.parametrize("layout", [layout for layout in LOGGERS if layout not in STACKED])
def test_a_trimmed_episode_starts_and_ends_as_it_did(layout):
    recorded, kept, fixed = trim(layout)
    found = import_demonstrations(fixed, **LOGGERS[layout][2]).demonstrations
    assert found.observations.tolist() == recorded.observations[kept].tolist()
    assert found.episodes.tolist() == recorded.episodes[kept].tolist()
    assert found.terminated.sum() == recorded.terminated.sum()
    if layout in ("plain_text", "json_lines", "flat_hdf5", "workbook", "record_array"):
        right = steps(loggers.RIGHT)[kept]
        by_episode = right.groupby("episode")
        marks = {"done": by_episode.cumcount(ascending=False) == 0}
        marks |= {"step": by_episode.cumcount()} if layout != "flat_hdf5" else {}
        assert contents(fixed) == contents(saved(layout, "right", right.assign(**marks)))


@pytest.mark.parametrize("layout", STACKED)
def test_episodes_that_are_an_axis_cannot_be_trimmed(layout):
    with pytest.raises(UsnError, match="every episode the same length"):
        trim(layout)


def test_a_list_of_lengths_follows_the_trimming():
    np.savez("log.npz", obs=WRONG, actions=WRONG, episode_lengths=[4, 3, 5])
    continuous_audit("log.npz", [("idle", False, (1, 0, 3)), ("idle", False, (2, 3, 5))])
    apply_audit("audit", "fixed.npz", trim_idle=True)
    assert np.load("fixed.npz")["episode_lengths"].tolist() == [4, 3]


@pytest.fixture
def audited():
    Path("log.csv").write_text(LOG)
    faults = [
        ("offset", True, {(0, 0): 0.125, (1, 1): 1 / 3, (3, 0): 9}),
        ("scattered", True, {(3, 0): -0.5, (3, 1): 0}),
        ("sign", False, {(2, 0): -1e-3}),
        ("idle", False, (0, 0, 1)),
    ]
    continuous_audit("log.csv", faults)


def test_only_the_changed_cells_are_written_anew_and_the_record_names_their_channels(audited):
    summary = json.loads(run("apply audit --out fixed.csv --json").stdout)
    assert Path("fixed.csv").read_text().splitlines()[1:] == [
        "1,5;0,125;1;7",
        "2,5;+0,50;0,3333333333333333;7",
        "3,5;1e-3;0;7",
        "4,5;-0,500;0;8",
    ]
    assert (summary["changed"], summary["changed_by_kind"]) == (3, {"offset": 2, "scattered": 1})
    assert Path("fixed.csv.changes.csv").read_text().splitlines()[-2:] == [
        "log.csv,line 5,3,8,1,0,action_arm,0.75,-0.5,1,scattered,action",
        "log.csv,line 5,3,8,1,0,action_grip,1.0,0.0,1,scattered,action",
    ]


def test_decisions_choose_the_fixes_and_set_whole_rows(audited):
    Path("decisions.csv").write_text(
        'id,decision,episode,step,action\n1,reject,,,\n2,accept,,,\n,,0,1,"[0.5, 0.25]"\n'
    )
    applied = apply_audit("audit", "fixed.csv", decisions="decisions.csv")
    found = import_demonstrations("fixed.csv").demonstrations
    assert found.actions.tolist() == [[0.125, 1], [0.5, 0.25], [-1e-3, 0], [9, 1]]
    assert applied.changes["kind"].tolist() == ["offset", "decision", "sign", "offset"]


def test_idle_steps_go_only_when_asked_for_and_not_rejected(audited):
    assert "trimmed 1 idle step" in run("apply audit --out fixed.csv --trim-idle").stdout
    record = pd.read_csv("fixed.csv.changes.csv")
    assert record.loc[0, ["step", "fault", "kind"]].tolist() == [0, 3, "trimmed_idle"]
    assert len(pd.read_csv("fixed.csv", sep=";")) == 3
    Path("decisions.csv").write_text("id,decision\n3,reject\n")
    assert apply_audit("audit", "fixed.csv", decisions="decisions.csv", trim_idle=True).steps == 4


@pytest.mark.parametrize(
    ("column", "value"), [("channel", 2), ("step", 3), ("episode", -1), ("action", np.nan)]
)
def test_a_fix_that_the_source_has_no_place_for_is_refused(audited, column, value):
    fixes = pd.read_parquet("audit/fixes.parquet")
    fixes.loc[0, column] = value
    fixes.to_parquet("audit/fixes.parquet")
    with pytest.raises(UsnError, match="that the source lacks"):
        apply_audit("audit", "fixed.csv")


def test_a_printed_vector_keeps_the_digits_of_its_other_channels():
    Path("log.csv").write_text('obs,action\n1,"[ 0.50 -1.25]"\n2,"[1.5e+00, 2]"\n')
    continuous_audit("log.csv", [("gain", True, {(0, 1): 0.1 + 0.2, (1, 1): 2.5})])
    assert apply_audit("audit", "fixed.csv").output.read_text().splitlines()[1:] == [
        '1,"[ 0.50 0.30000000000000004]"',
        '2,"[1.5e+00, 2.5]"',
    ]


def test_a_channel_of_whole_numbers_gets_the_nearest_one():
    table = pd.DataFrame({"obs": WRONG, "action_arm": WRONG, "action_grip": np.uint8(3)})
    table.to_parquet("log.parquet")
    continuous_audit("log.parquet", [("gain", True, {(0, 1): 4.7}), ("sign", False, {(1, 1): -3})])
    applied = apply_audit("audit", "fixed.parquet")
    table.loc[0, "action_grip"] = 5
    assert pd.read_parquet("fixed.parquet").equals(table) and "Rounded" in applied.notes[0]
    Path("decisions.csv").write_text("id,decision\n1,accept\n")
    with pytest.raises(UsnError, match="'action_grip' is of type uint8"):
        apply_audit("audit", "fixed.parquet", decisions="decisions.csv")


def test_a_demonstration_file_comes_back_repaired_and_trimmed():
    write_demonstrations(import_demonstrations(steps(WRONG)).demonstrations, "demos.parquet")
    continuous_audit("demos.parquet", [("lag", True, RIGHT[:, None]), ("idle", False, (0, 2, 4))])
    apply_audit("audit", "fixed.parquet", trim_idle=True)
    found = import_demonstrations("fixed.parquet").demonstrations
    assert found.actions.ravel().tolist() == np.delete(RIGHT, [2, 3]).tolist()
    assert np.flatnonzero(found.terminated).tolist() == [1, 4, 9]
