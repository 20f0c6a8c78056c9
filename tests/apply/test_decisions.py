"""A decision lands on the fault, the episode and the channel that it was meant for."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.apply.audits import continuous_audit, run
from tests.audit import arm
from tests.audit.walker import walk, with_noise
from usn import UsnError, apply_audit
from usn.audit import audit_labels
from usn.demonstrations import write_demonstrations
from usn.noise import add_fault

CHANNELS = [f"action_{joint}" for joint in arm.JOINTS]


def save_log(path, seed=0):
    """Its ids count from 1, and the wrist is off in the fifth episode."""
    recorded = arm.record(12, 60, seed=seed)
    table = (
        pd.DataFrame(recorded.observations).add_prefix("obs_").assign(episode=recorded.episodes + 1)
    )
    table[CHANNELS] = recorded.actions + np.outer(table["episode"] == 5, [0, 0, 17])
    table.to_csv(path, index=False)


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    save_log((folder := tmp_path_factory.mktemp("audited")) / "log.csv")
    assert run(f"audit {folder}/log.csv --out {folder}/audit").exit_code == 0
    return folder


@pytest.fixture
def fault(template):
    shutil.copytree(template, Path(), dirs_exist_ok=True)
    (only,) = pd.read_csv("audit/faults.csv").itertuples()
    return only


def decide(text, path="mine.csv"):
    Path(path).write_text(text)
    return apply_audit("audit", "fixed.csv", decisions=path)


def test_a_fault_has_the_users_own_episode_id(fault):
    assert (fault.source_episode, fault.episode) == (5, 4) and "episode 5:" in fault.message


def test_an_id_is_that_of_one_fault_in_one_recording(fault):
    run("audit log.csv --out again --seed 1")
    assert pd.read_csv("again/faults.csv")["id"].tolist() == [fault.id]

    save_log("other.csv", seed=1)
    run("audit other.csv --out other")
    (alike,) = pd.read_csv("other/faults.csv").itertuples()
    assert (alike.kind, alike.episode, alike.channel) == (fault.kind, fault.episode, fault.channel)
    with pytest.raises(UsnError, match="from another audit or data set"):
        decide(f"id,decision\n{alike.id},reject\n")


@pytest.mark.parametrize(
    ("columns", "cells"),
    [("source_episode", "5"), ("episode", "@4"), ("Source episode,Episode", "5.0,4")],
)
def test_an_episode_is_named_by_its_own_id_or_by_the_audits_number(fault, columns, cells):
    changes = decide(f'{columns},step,action\n{cells},7,"[1, 2, 3]"\n').changes
    assert set(changes.query("kind == 'decision'")["source_row"]) == {4 * 60 + 7}
    decide(f"{columns},decision\n{cells},drop\n")
    assert set(range(1, 13)) - set(pd.read_csv("fixed.csv")["episode"]) == {5}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            'episode,step,action\n4,7,"[1, 2, 3]"\n',
            r"episode 4 \(the audit's @3\).*@4 \(your episode 5\)",
        ),
        ("episode,decision\n4,drop\n", "could be your episode 4"),
        ("source_episode,episode,decision\n4,4,drop\n", "which is another"),
        ("source_episode,decision\n0,drop\n", "no such episode"),
        ("source_episode,step,channel,action\n1,0,knee,1\n", "channel at line 2"),
        ("source_episode,step,channel,action\n1,0,0,high\n", "not a number"),
    ],
)
def test_a_row_that_could_mean_something_else_is_refused(fault, text, message):
    with pytest.raises(UsnError, match=message):
        decide(text)


def test_trusted_rows_are_refused_in_the_same_way(fault):
    Path("known.csv").write_text('episode,step,action\n4,7,"[1, 2, 3]"\n')
    assert "could be your episode 4" in run("audit log.csv --out b --trusted known.csv").stderr


def test_a_value_for_one_channel_leaves_the_others_to_their_faults(fault):
    text = "id,decision,source_episode,step,channel,action\n,,5,7,action_elbow,1.5\n,,5,7,0,2.5\n"
    changes = decide(text).changes.query("step == 7")
    assert changes["kind"].tolist() == ["decision", "decision", "offset"]
    assert decide(f"{text}{fault.id},reject,,,,\n").changes["new"].tolist() == [2.5, 1.5]


def test_decisions_that_lie_in_the_folder_need_no_flag(fault):
    Path("audit/decisions.csv").write_text(f"id,decision\n{fault.id},reject\n")
    said = run("apply audit --out fixed.csv").stdout
    assert "Changed 0 of" in said and "Used the decisions in audit/decisions.csv" in said
    assert "Did not use audit/decisions.csv" in decide("id,decision\n").notes[0]
    shutil.copy("audit/decisions.csv", "audit/decisions (1).csv")
    assert "several files of decisions" in run("apply audit --out fixed.csv").stderr


def test_a_column_of_decisions_in_the_faults_counts_however_it_was_saved(fault):
    edited = pd.read_csv("audit/faults.csv").assign(applied="TRUE", Decision="Reject")
    edited.to_csv("audit/faults.csv", sep=";", decimal=",", index=False, lineterminator="\r\n")
    assert apply_audit("audit", "fixed.csv").changes.empty


def test_a_new_audit_does_not_overwrite_edited_faults(fault):
    edited = Path("audit/faults.csv").read_text().replace("True", "False")
    Path("audit/faults.csv").write_text(edited)
    assert "faults.csv has been edited" in run("audit log.csv --out audit").stderr
    assert Path("audit/faults.csv").read_text() == edited
    assert run("audit log.csv --out audit --force").exit_code == 0
    assert run("audit log.csv --out audit").exit_code == 0


def test_decisions_on_other_data_are_set_aside_by_a_new_audit(fault):
    Path("audit/decisions.csv").write_text(text := "source_episode,decision\n2,drop\n")
    run("audit log.csv --out audit")
    assert Path("audit/decisions.csv").exists()
    save_log("other.csv", seed=1)
    assert "Moved the earlier audit's decisions.csv" in run("audit other.csv --out audit").stdout
    assert Path("audit/earlier_1/decisions.csv").read_text() == text
    assert apply_audit("audit", "fixed.csv").steps == 12 * 60


def test_every_trusted_file_counts(fault):
    for number in (1, 2):
        Path(f"{number}.csv").write_text(f"source_episode,step,channel,action\n{number},0,0,9\n")
    summary = json.loads(run("audit log.csv --out b --trusted 1.csv --trusted 2.csv --json").stdout)
    assert summary["extra_information"] == "2 trusted rows"


def test_a_reviews_corrections_inflate_neither_the_noise_rate_nor_the_faults():
    clean = walk(20)
    faulty = add_fault(with_noise(clean, "symmetric", 0.05), "swapped", 0.3).demonstrations
    first = audit_labels(faulty)
    # Every fault is accepted, and the person sets some labels that it took for right.
    unsuspected = first.table.query("suspicion < 0.5")[::90]
    own = unsuspected[["episode", "step"]].assign(action=(unsuspected["action"] + 1) % 4)
    export = pd.concat([first.fixes, own]).assign(decision="")

    second = audit_labels(faulty, trusted=export)

    assert second.estimated_noise_rate == pytest.approx(first.estimated_noise_rate, abs=0.02)
    assert len(second.faults) < 1.5 * len(first.faults) + len(own)
    assert (second.relabelled.actions[own.index] == own["action"]).all()


def test_faults_that_r_saved_or_a_person_retyped_mean_the_same():
    save_log("log.csv")
    continuous_audit("log.csv", [("idle", False, (0, 0, 2)), ("offset", True, {(9, 0): 5})])
    faults = pd.read_csv("audit/faults.csv")
    faults.assign(kind=faults["kind"].str.title()).to_csv("audit/faults.csv", na_rep="NA")
    summary = apply_audit("audit", "fixed.csv", trim_idle=True).summary()
    assert (summary["changed"], summary["trimmed_steps"]) == (1, 2)


def test_a_second_table_of_whole_actions_does_not_replace_the_first():
    write_demonstrations(arm.record(12, 60), "log.parquet")
    for number in (1, 2):
        Path(f"{number}.csv").write_text(f'episode,step,action\n{number},0,"[1, 2, 3]"\n')
    said = run("audit log.parquet --out b --trusted 1.csv --trusted 2.csv --json").stdout
    assert json.loads(said)["extra_information"] == "2 trusted rows"
