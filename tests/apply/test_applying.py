import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

from tests.apply import loggers
from tests.apply.audits import audit, run
from tests.apply.loggers import RIGHT, WRONG, contents, steps
from tests.audit.walker import NAMES, walk, with_noise
from usn import UsnError, apply_audit
from usn.demonstrations import read_demonstrations, write_demonstrations

FAULTS = [
    ("swapped", True, {0: 1, 1: 0}),
    ("lag", False, {1: 2, 4: 0}),
    ("scattered", True, {0: 2, 11: 0}),
    ("leak", False, {}),
]


@pytest.fixture
def audited():
    Path("work").mkdir()
    steps(WRONG).to_csv("work/log.csv", index=False)
    audit("work/log.csv", FAULTS, "work/audit")


def changed(path="fixed.csv"):
    actions = pd.read_csv(path)["action"]
    return actions[actions != WRONG].to_dict()


def decide(text):
    Path("decisions.csv").write_text(text)
    return apply_audit("work/audit", "fixed.csv", decisions="decisions.csv")


def test_a_table_with_its_own_titles_is_audited_and_comes_back_repaired():
    clean = walk(20)
    table = pd.DataFrame(clean.observations).add_prefix("x").assign(trip=clean.episodes + 1001)
    names = pd.Series(NAMES)
    right = names[clean.actions].to_numpy()
    noisy = names[with_noise(clean, "symmetric", 0.2).actions].to_numpy()
    table.assign(key=noisy).to_csv("log.csv", index=False)

    found = run("audit log.csv --out a --map observation=x* --map action=key --map episode=trip")
    assert "action from 'key'" in found.stdout
    summary = json.loads(run("apply a --out fixed.csv --json").stdout)

    fixed = pd.read_csv("fixed.csv")
    assert (fixed["key"] == right).mean() > 0.97
    assert summary["changed"] == (fixed["key"] != noisy).sum()
    assert fixed.drop(columns="key").equals(pd.read_csv("log.csv").drop(columns="key"))


@pytest.mark.parametrize(
    ("decisions", "expected"),
    [
        ("id,decision\n", {0: 2, 1: 0, 11: 0}),
        ("id,decision\n2,reject\n3,accept\n0,\n", {0: 1, 1: 0}),
        ("Decision;ID\nAccept;1\naccept;1.0\n", {0: 2, 1: 2, 4: 0, 11: 0}),
        ("0,reject\n2,reject\n", {}),
        ("id,kind,episode,decision\n0,swapped,0,\n2,scattered,,reject\n", {0: 1, 1: 0}),
        ("episode,step,action\n0,0,0\n1,1,2\n2,0,\n", {1: 0, 5: 2, 11: 0}),
        ("id,decision,episode,step,action\n0,reject,,,\n,,2,4,1\n", {0: 2, 11: 1}),
    ],
)
def test_later_faults_overrule_earlier_ones_and_decisions_overrule_both(
    audited, decisions, expected
):
    decide(decisions)
    assert changed() == expected


@pytest.mark.parametrize(
    ("decisions", "message"),
    [
        (
            "id,decision\n0,accept\n9,reject\n",
            "id at line 3 of decisions.csv is '9'.*another audit",
        ),
        ("id,decision\n,accept\n1,accept\n", "id at line 2"),
        ("id,decision\n0,accept\n\n0,reject\n", "line 4 .* opposite of fault 0"),
        ("id,decision\n0,maybe\n", "line 2 .* not accept, reject or drop"),
        ("episode,step,action\n0,1,1\n0,1,2\n", "line 3 .* another action"),
        ("episode,step,action\n3,1,1\n", "line 2 .* @0 to @2"),
        ("episode,step,action\n0,1,7\n", "line 2 .* from 0 to 2"),
        ("id,verdict\n0,reject\n", "needs the columns"),
        ("id,decision,action\n0,reject,1\n", "needs the columns"),
        ("id,verdict,episode,step,action\n0,reject,,,\n", "needs the columns"),
        ("reject everything\n", "no rows"),
    ],
)
def test_a_bad_decision_is_refused_by_line(audited, decisions, message):
    with pytest.raises(UsnError, match=message):
        decide(decisions)
    assert not Path("fixed.csv").exists()


def test_the_record_gives_each_change_in_the_users_terms_and_keeps_text_as_text():
    ids = {1001: "=1+1", 1008: "@home", 1003: "-7"}
    table = steps(WRONG).assign(action=pd.Series(["+up", "=A1", "left"])[WRONG].to_numpy())
    table.assign(episode=table["episode"].map(ids)).to_csv("log.csv", index=False)
    audit("log.csv", FAULTS[:1])
    Path("mine.csv").write_text("episode,step,action\n2,1,LEFT\n")

    said = run("apply audit --out fixed.csv --decisions mine.csv --drop-episodes @home").stdout

    assert "Changed 3 of 9 actions (2 swapped, 1 decision), and dropped 1 episode." in said
    assert Path("fixed.csv.changes.csv").read_text().splitlines() == [
        "file,place,source_row,source_episode,episode,step,old,new,fault,kind,stream",
        "log.csv,line 2,0,'=1+1,0,0,'+up,'=A1,0,swapped,action",
        "log.csv,line 3,1,'=1+1,0,1,'=A1,'+up,0,swapped,action",
        "log.csv,line 6,4,'@home,1,0,,,,dropped_episode,action",
        "log.csv,line 10,8,-7,2,1,'=A1,left,,decision,action",
    ]


def test_an_id_drops_every_part_of_an_episode_that_the_import_split():
    table = steps(WRONG).drop(index=9)
    table.to_csv("log.csv", index=False)
    assert audit("log.csv", []).n_episodes == 4
    run("apply audit --out fixed.csv --drop-episodes 1003,1001")
    assert Path("fixed.csv").read_text() == table[4:7].to_csv(index=False)


@pytest.mark.parametrize(
    ("ids", "message"),
    [([0], "'0', but there is no such episode.*'1001'.*@0 to @2"), (["@0", 1008, 1003], "every")],
)
def test_ids_that_name_nothing_or_everything_are_refused(audited, ids, message):
    with pytest.raises(UsnError, match=message):
        apply_audit("work/audit", "fixed.csv", drop_episodes=ids)


def test_an_id_that_several_files_use_is_refused():
    for name in "ab":
        steps(WRONG).to_csv(f"{name}.csv")
    audit(["a.csv", "b.csv"], [])
    with pytest.raises(UsnError, match="'@1', '@4'"):
        apply_audit("audit", "fixed", drop_episodes=[1008])


@pytest.mark.parametrize("moves", [("work", "moved"), ("work/audit", "moved/audit")])
def test_the_source_is_found_from_anywhere_after_a_move(audited, moves, monkeypatch):
    Path(moves[1]).parent.mkdir(exist_ok=True)
    shutil.move(*moves)
    monkeypatch.chdir("moved/audit")
    apply_audit(".", "../fixed.csv")
    assert changed("../fixed.csv") == {0: 2, 1: 0, 11: 0}


def test_a_source_that_moved_alone_is_named_and_checked(audited):
    shutil.move("work/log.csv", "renamed.csv")
    steps(RIGHT).to_csv("other.csv", index=False)
    assert "--source" in run("apply work/audit --out fixed.csv").stderr
    assert "not what was audited" in run("apply work/audit --out f.csv --source other.csv").stderr
    run("apply work/audit --out fixed.csv --source renamed.csv")
    assert changed() == {0: 2, 1: 0, 11: 0}


def test_a_source_that_changed_in_any_column_is_refused(audited):
    steps(WRONG).assign(who="D").to_csv("work/log.csv", index=False)
    assert "has changed" in run("apply work/audit --out fixed.csv --force").stderr


def test_the_results_of_another_audit_are_not_applied_to_the_recorded_source(audited):
    steps(RIGHT).to_csv("other.csv")
    audit("other.csv", [], "other")
    shutil.copy("other/audit.parquet", "work/audit")
    assert "is not an audit of" in run("apply work/audit --out fixed.csv").stderr


def test_an_imported_file_leads_back_to_the_original_with_its_options(tmp_path):
    steps(WRONG).rename(columns={"action": "key"}).to_csv("log.csv", index=False)
    run("import log.csv data/demos.parquet --map action=key --env MountainCar-v0")
    assert tmp_path.name not in str(read_demonstrations("data/demos.parquet").provenance)
    audit("data/demos.parquet", [("scattered", True, RIGHT)])

    assert pd.read_csv(apply_audit("audit", "f.csv").output)["key"].tolist() == RIGHT.tolist()
    Path("log.csv").unlink()
    assert "imported file instead" in run("apply audit --out g.csv").stderr
    copy = read_demonstrations(apply_audit("audit", "f.parquet").output)
    assert copy.actions.tolist() == RIGHT.tolist()
    assert copy.environment["id"] == "MountainCar-v0"


def test_a_file_whose_labels_were_changed_after_the_import_is_its_own_source():
    steps(WRONG).to_parquet("log.parquet")
    run("import log.parquet demos.parquet")
    audit("demos.parquet", [])
    assert apply_audit("audit", "a.parquet").sources[0].name == "log.parquet"
    noisy = replace(read_demonstrations("demos.parquet"), actions=RIGHT)
    write_demonstrations(noisy, "demos.parquet")
    audit("demos.parquet", [])
    assert apply_audit("audit", "b.parquet").sources[0].name == "demos.parquet"


def test_an_environment_that_the_folder_names_is_not_imported(monkeypatch):
    steps(WRONG).to_csv("log.csv", index=False)
    audit("log.csv", FAULTS, env_id="MountainCar-v0")
    Path("planted.py").touch()
    monkeypatch.syspath_prepend(Path.cwd())
    record = Path("audit/source.json")
    record.write_text(record.read_text().replace("MountainCar-v0", "planted:MountainCar-v0"))
    apply_audit("audit", "fixed.csv")
    assert changed() == {0: 2, 1: 0, 11: 0}
    assert "planted" not in sys.modules


def test_a_folder_without_faults_or_a_record_has_its_suggestions_applied(audited):
    for name in ("faults.csv", "fixes.parquet", "source.json"):
        Path("work/audit", name).unlink()
    assert "--source" in run("apply work/audit --out fixed.csv").stderr
    run("apply work/audit --out fixed.csv --source work/log.csv")
    assert changed() == {0: 2, 1: 0, 11: 0}

    Path("undo.csv").write_text("episode,step,action\n0,0,0\n0,1,1\n2,4,2\n")
    apply_audit("work/audit", "fixed.parquet", decisions="undo.csv")
    assert read_demonstrations("fixed.parquet").actions.tolist() == WRONG.tolist()

    steps(WRONG).assign(obs_1=0).to_csv("work/log.csv")
    assert "observations" in run("apply work/audit --out f.csv --source work/log.csv").stderr


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("source.json", "{"),
        ("fixes.parquet", "PAR1"),
        ("faults.csv", "id,kind,applied\n0,swapped,True\n"),
        ("faults.csv", "id,kind\n0,swapped\n"),
    ],
)
def test_a_damaged_folder_is_refused_by_name(audited, name, text):
    Path("work/audit", name).write_text(text)
    assert name in run("apply work/audit --out fixed.csv").stderr


@pytest.mark.parametrize("theirs", ["fixed.csv", "fixed.csv.changes.csv"])
def test_a_strangers_file_is_replaced_only_when_forced_and_its_own_output_freely(audited, theirs):
    line = "apply work/audit --out fixed.csv"
    Path(theirs).write_text("a week of work")
    assert "--force" in run(line).stderr
    assert Path(theirs).read_text() == "a week of work"
    assert run(f"{line} --force").exit_code == run(line).exit_code == 0
    Path("fixed.csv").write_text(Path("fixed.csv").read_text().replace("A", "Ann"))
    assert "--force" in run(line).stderr


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("work/log.csv", "an input"),
        ("link.csv", "an input"),
        ("work/audit/faults.csv", "an input"),
        ("work", "an input"),
        ("fixed.parquet", "ends the same way"),
        ("fixed.csv.gz", "ends the same way"),
    ],
)
def test_some_outputs_are_refused_even_when_forced(audited, out, message):
    Path("link.csv").symlink_to("work/log.csv")
    before = contents("work")
    assert message in run(f"apply work/audit --out {out} --force").stderr
    assert contents("work") == before


def test_a_folder_is_replaced_only_if_no_other_file_is_lost():
    loggers.file_per_episode(steps(WRONG), Path("runs"))
    assert "inside the source" in run("audit runs --out runs/audit").stderr
    audit("runs", [("scattered", True, RIGHT)])
    assert "inside the source" in run("apply audit --out runs/fixed").stderr
    shutil.copytree("runs", "fixed")
    assert "--force" in run("apply audit --out fixed").stderr
    assert run("apply audit --out fixed --force").exit_code == 0
    assert run("apply audit --out fixed --drop-episodes run_8.csv").exit_code == 0
    assert not Path("fixed/run_8.csv").exists()
    Path("fixed/thesis.tex").touch()
    assert "thesis.tex" in run("apply audit --out fixed --force").stderr
