import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import usn
from tests.apply.audits import run
from tests.audit.arm import record
from tests.audit.labelled import CLEAN, HAS_NEXT, WORDS, chosen, table, with_blanks
from tests.audit.walker import NAMES, PUSHES, walk, with_noise
from usn.audit import Audit, audit_labels, repair_labels
from usn.demonstrations import import_demonstrations, read_demonstrations, write_demonstrations
from usn.noise import add_fault


@pytest.mark.parametrize("share", [0.05, 0.4, 0.9])
def test_blank_steps_get_their_labels_with_a_probability_and_no_label_is_changed(share):
    is_blank = ~chosen(share)
    audit = audit_labels(with_blanks(CLEAN, is_blank))

    is_filled = audit.relabelled.is_labelled
    assert is_filled.mean() > 0.97
    assert (audit.relabelled.actions == CLEAN.actions)[is_filled].mean() > 0.995
    assert audit.n_flagged == 0 and audit.estimated_noise_rate < 0.03
    assert np.array_equal(audit.table["probability"].notna(), is_blank)
    assert audit.table["probability"][is_blank & is_filled].min() >= 0.75
    assert audit.summary()["inferred"] == (is_blank & is_filled).sum()


def test_a_step_stays_blank_where_two_actions_have_one_effect_or_there_is_no_next_state():
    twins = walk(pushes=np.array([*PUSHES, PUSHES[0]]), whim=1)
    is_blank = ~chosen(0.3)
    audit = audit_labels(replace(with_blanks(twins, is_blank), final_observations={}))

    is_left, is_twin = ~audit.relabelled.is_labelled, np.isin(twins.actions, [0, 4])
    assert is_left[is_blank & is_twin].mean() > 0.9
    assert is_left[is_blank & ~is_twin & HAS_NEXT].mean() < 0.02
    assert is_left[is_blank & ~HAS_NEXT].all()
    offered = audit.faults[~audit.faults["applied"]]
    assert set(offered["only_offered_because"]) == {"the transition does not tell"}


def test_labels_that_the_transitions_do_not_explain_fill_nothing():
    shuffled = replace(CLEAN, actions=np.random.default_rng(0).permutation(CLEAN.actions))
    audit = audit_labels(few := with_blanks(shuffled, ~chosen(0.2)))

    assert audit.reliability == "poor"
    assert np.array_equal(audit.relabelled.actions, few.actions)


@pytest.mark.parametrize("pressed", [[0, 1, 2], [0]])
def test_a_blank_that_stands_for_an_action_of_its_own_is_not_filled_with_another(pressed):
    logged = with_blanks(CLEAN, ~np.isin(CLEAN.actions, pressed))
    audit = audit_labels(logged)

    assert np.array_equal(audit.relabelled.actions, logged.actions)
    assert any("pressing no key" in finding for finding in audit.findings)


@pytest.mark.parametrize("share", [0.4, 0.9])
def test_wrong_labels_among_blanks_are_still_repaired(share):
    noisy = with_blanks(with_noise(CLEAN, "symmetric", 0.3), ~chosen(share))
    audit = audit_labels(noisy)

    assert audit.estimated_noise_rate == pytest.approx(0.3, abs=0.06)
    assert (audit.relabelled.actions == CLEAN.actions)[noisy.is_labelled].mean() > 0.95


def test_a_late_episode_among_blanks_is_named_and_its_blanks_get_the_true_actions():
    late = add_fault(CLEAN, "lag", 0.1).demonstrations
    audit = audit_labels(with_blanks(late, chosen(0.1)))

    assert (audit.faults["kind"] == "lag").sum() == 4
    assert (audit.relabelled.actions == CLEAN.actions).mean() > 0.995


@pytest.mark.parametrize(("commands_speed", "share"), [(False, 0.05), (True, 0.05), (False, 0.8)])
def test_blank_continuous_actions_are_inferred(commands_speed, share):
    arm = record(commands_speed=commands_speed)
    is_blank = np.random.default_rng(0).random(len(arm)) > share
    audit = audit_labels(with_blanks(arm, is_blank))

    is_filled = audit.relabelled.is_labelled & is_blank
    errors = np.abs(audit.relabelled.actions - arm.actions)[is_filled] / arm.actions.std(axis=0)
    assert is_filled.sum() > 0.9 * is_blank.sum() and errors.mean() < 0.06
    assert audit.n_flagged == 0


def test_a_continuous_channel_that_nothing_shows_leaves_its_steps_blank():
    arm, stream = record(), np.random.default_rng(0)
    arm.actions[:, 2] = 20 * stream.normal(size=len(arm))
    audit = audit_labels(few := with_blanks(arm, stream.random(len(arm)) > 0.1))

    assert np.array_equal(audit.relabelled.actions, few.actions, equal_nan=True)


def save_csv(steps, path):
    steps.to_csv(path, index=False, sep=";")


def save_short_lines(steps, path):
    Path(path).write_text(steps.to_csv(index=False).replace(",\n", "\n"))


def save_without_keys(steps, path):
    rows = (row.dropna().to_json(double_precision=15) for _, row in steps.iterrows())
    Path(path).write_text("\n".join(rows))


def as_numbers(steps, kind):
    return steps.assign(
        action=steps["action"].map(dict(zip(NAMES, range(4), strict=True))).astype(kind)
    )


LAYOUTS = {
    "words.csv": (save_csv, lambda path: pd.read_csv(path, sep=";")),
    "short.csv": (save_short_lines, pd.read_csv),
    "words.parquet": (pd.DataFrame.to_parquet, pd.read_parquet),
    "whole.parquet": (lambda s, path: as_numbers(s, "Int64").to_parquet(path), pd.read_parquet),
    "words.xlsx": (lambda s, path: s.to_excel(path, index=False), pd.read_excel),
    "whole.json": (
        lambda s, path: as_numbers(s, "Int64").to_json(path, orient="records"),
        pd.read_json,
    ),
    "absent.jsonl": (save_without_keys, lambda path: pd.read_json(path, lines=True)),
    "floats.npz": (
        lambda s, path: np.savez(
            path, **{n: v.to_numpy() for n, v in as_numbers(s, float).items()}
        ),
        lambda path: pd.DataFrame(dict(np.load(path))),
    ),
}


@pytest.mark.usefixtures("shared_forests")
@pytest.mark.parametrize("name", LAYOUTS)
def test_the_users_file_is_filled_and_the_record_says_which_labels_were_inferred(name):
    (save, read), is_given = LAYOUTS[name], chosen(0.1)
    save(table().assign(action=np.where(is_given, WORDS, None)), name)
    audit_labels(import_demonstrations(name, action_names=NAMES).demonstrations).save("audit")

    applied = usn.apply_audit("audit", f"filled_{name}")

    before, after = read(name), read(f"filled_{name}")
    truth = WORDS if isinstance(before["action"].dropna().iloc[0], str) else CLEAN.actions
    is_filled = after["action"].notna()
    assert after.drop(columns="action").equals(before.drop(columns="action"))
    assert (after["action"][is_filled] == truth[is_filled]).all() and is_filled[
        HAS_NEXT
    ].mean() > 0.98
    assert applied.changes["source_row"].tolist() == np.flatnonzero(is_filled & ~is_given).tolist()
    assert set(applied.changes["kind"]) == {"inferred"} and set(applied.changes["old"]) == {""}
    assert name != "whole.json" or "true" not in Path(f"filled_{name}").read_text()


@pytest.mark.parametrize("recorded", [CLEAN, record(12)], ids=["discrete", "continuous"])
def test_blanks_pass_through_our_own_files_and_an_audits_folder(recorded):
    few = with_blanks(recorded, np.arange(len(recorded)) % 7 > 0)
    write_demonstrations(few := replace(few, final_observations={}), "few.parquet")
    assert np.array_equal(read_demonstrations("few.parquet").actions, few.actions, equal_nan=True)
    assert pd.read_parquet("few.parquet")["action"].explode().isna().mean() > 0.85

    (audit := audit_labels("few.parquet")).save("audit")
    usn.apply_audit("audit", "filled.parquet")

    loaded, filled = Audit.load("audit"), read_demonstrations("filled.parquet")
    assert loaded.summary() == audit.summary() and loaded.table.equals(audit.table)
    assert np.array_equal(filled.actions, audit.relabelled.actions, equal_nan=True)
    assert filled.is_labelled.mean() > 0.9


def answer(path, count):
    rows = pd.read_csv(path, dtype={"action": object})
    asked = rows.index[rows["action"].isna()][:count]
    rows.loc[asked, "action"] = WORDS[30 * rows["episode"] + rows["step"]][asked]
    rows.to_csv(path, index=False)


@pytest.mark.parametrize("name", ["none.csv", "none.parquet"])
def test_rounds_of_labelling_add_up_from_a_file_with_no_action_column(name):
    (save_csv if name.endswith("csv") else pd.DataFrame.to_parquet)(table(), name)
    command = f"audit {name} --action-names {','.join(NAMES)} --out audit --json"
    assert "--map action=" in run(command).output
    command += " --map action="
    assert json.loads(run(command).output)["inferred"] == 0

    for so_far in (15, 30, 45):
        answer("audit/to_check.csv", 15)
        summary = json.loads(run(f"{command} --trusted audit/to_check.csv").output)
        rows = pd.read_csv("audit/to_check.csv")
        assert rows["action"].count() == so_far and rows["action"][:200].isna().all()
        assert not rows.duplicated(["episode", "step"]).any()
    assert summary["extra_information"] == "45 trusted rows" and summary["inferred"] > 1000

    changes = usn.apply_audit("audit", f"filled_{name}").changes
    filled = import_demonstrations(f"filled_{name}", action_names=NAMES).demonstrations
    assert (filled.actions == CLEAN.actions[filled.source_rows]).mean() > 0.93
    assert (changes["kind"] != "inferred").sum() == 45


def test_answers_that_an_audit_was_not_given_are_kept():
    blank = with_blanks(CLEAN, np.ones(len(CLEAN), bool))
    audit_labels(blank).save("audit")
    answer("audit/to_check.csv", 20)
    mine = pd.read_csv("audit/to_check.csv")

    audit_labels(blank, trusted=mine[:12]).save("audit")

    assert pd.read_csv("audit/to_check.csv").equals(mine)


def test_a_later_round_asks_for_the_steps_that_are_in_doubt():
    twins = walk(pushes=np.array([*PUSHES, PUSHES[0]]), whim=1)
    audit = audit_labels(few := with_blanks(twins, ~chosen(0.2)))

    assert not few.is_labelled[audit.proposed_rows].any()
    assert np.isin(twins.actions[audit.proposed_rows[:100]], [0, 4]).mean() > 0.6  # Of all, 0.4.


def test_a_repair_can_ask_for_all_of_its_labels():
    blank = with_blanks(CLEAN, np.ones(len(CLEAN), bool))
    labels = repair_labels(blank, ask=CLEAN.actions.__getitem__, trusted_rows=40)

    assert (labels == CLEAN.actions).mean() > 0.95


@pytest.mark.parametrize("method", ["bc", "bc_usn", "bcq", "cql"])
def test_learners_skip_blanks_and_say_so(method, capsys):
    homing = walk(whim=0)
    few = with_blanks(homing, ~chosen(0.15))

    policy = usn.train(few, method, updates=300)

    assert "Skipped the 1,0" in "".join(capsys.readouterr())
    scores = usn.evaluate(policy, demonstrations=few)
    assert scores["steps"] == few.is_labelled.sum()
    assert usn.evaluate(policy, demonstrations=homing)["accuracy"] > 0.8


def test_what_needs_every_label_refuses_blanks():
    few = with_blanks(CLEAN, chosen(0.5))
    with pytest.raises(usn.UsnError, match="needs every step's action"):
        add_fault(few, "symmetric", 0.1)
    with pytest.raises(usn.UsnError, match="no step has a label"):
        usn.train(with_blanks(CLEAN, chosen(1)))
    with pytest.raises(usn.UsnError, match="outside 0 to 3"):
        replace(CLEAN, actions=few.actions)


def test_last_rows_that_are_blank_by_chance_are_steps_and_by_design_are_final_observations():
    by_chance = table().assign(action=np.where(chosen(0.03) & HAS_NEXT, WORDS, None))
    by_design = table().assign(action=np.where(chosen(0.8) & HAS_NEXT, WORDS, None))

    few, most = (import_demonstrations(own).demonstrations for own in (by_chance, by_design))

    assert (len(few), len(few.final_observations)) == (1200, 0)
    assert (len(most), len(most.final_observations), most.has_blanks) == (1160, 40, True)
