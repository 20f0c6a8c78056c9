import json
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

import usn
from tests.apply.audits import run
from tests.audit.labelled import CLEAN, WORDS, as_rows, chosen, opinions, table, with_blanks
from tests.audit.walker import NAMES, with_noise
from usn.audit import Audit, audit_labels
from usn.audit.peers import PEERS
from usn.demonstrations import Annotations, import_demonstrations, read_demonstrations
from usn.noise import add_fault

COLUMNS, ROWS = "--annotators ann,bo,cy", "--map annotator=who"
FILES = {
    "csv": (partial(pd.DataFrame.to_csv, index=False), pd.read_csv),
    "parquet": (partial(pd.DataFrame.to_parquet, index=False), pd.read_parquet),
    "xlsx": (partial(pd.DataFrame.to_excel, index=False), pd.read_excel),
    "json": (partial(pd.DataFrame.to_json, orient="records"), pd.read_json),
}


def annotated(clean=CLEAN, **settings):
    voted = add_fault(clean, "annotators", 0.3, **settings).demonstrations
    return voted, with_blanks(voted, np.ones(len(clean), bool))


@pytest.mark.usefixtures("shared_forests")
@pytest.mark.parametrize("suffix", FILES)
@pytest.mark.parametrize("option", [COLUMNS, ROWS])
def test_annotators_give_one_label_for_each_step_and_keep_their_own_in_the_copy(option, suffix):
    given = table().join(opinions()) if option == COLUMNS else as_rows()
    save, read = FILES[suffix]
    save(given, f"given.{suffix}")

    output = run(f"audit given.{suffix} {option} --out audit").output
    applied = usn.apply_audit("audit", f"copy.{suffix}")

    found, audit = pd.read_csv("audit/annotators.csv", index_col="annotator"), Audit.load("audit")
    accuracies = opinions().eq(WORDS, axis=0).sum() / opinions().count()
    assert found["labels"].equals(opinions().count())
    assert (found["accuracy"] - accuracies).abs().max() < 0.01
    assert "most often takes 'north' for 'west'" in output
    assert (
        set(audit.faults["kind"]) == {"missing"}
        and len(audit.table) == len(applied.changes) == 1200
    )
    before, after = (read(f"{name}.{suffix}") for name in ("given", "copy"))
    assert after.iloc[:, :-1].equals(before)
    assert after.columns[-1] == ("action" if option == COLUMNS else "inferred_action")
    assert (
        after.iloc[:, -1] == WORDS[30 * (after["episode"] - 100) + after["step"]]
    ).mean() > 0.995


def test_rows_in_any_order_or_a_file_for_each_annotator_are_the_same_as_columns():
    wide = import_demonstrations(table().join(opinions()), annotators=["ann", "bo", "cy"])
    rows, mapping = as_rows(), {"annotator": "who"}
    for name, own in rows.groupby("who"):
        own.to_csv(f"{name}.csv", index=False)
    by_step = rows.sort_values(["episode", "step"])

    for source in (
        by_step,
        by_step.drop(columns="step"),
        rows[::-1],
        ["ann.csv", "bo.csv", "cy.csv"],
    ):
        read = import_demonstrations(source, mapping=mapping).demonstrations
        order = np.lexsort((read.steps, read.source_episodes[read.episodes]))
        assert np.array_equal(
            read.annotations.labels[order], wide.demonstrations.annotations.labels
        )
        if isinstance(source, pd.DataFrame):
            assert np.array_equal(source["obs_0"].iloc[read.source_rows], read.observations[:, 0])


def test_an_episode_is_dropped_with_every_annotators_rows():
    as_rows().to_csv("given.csv", index=False)
    run(f"audit given.csv {ROWS} --out audit")

    usn.apply_audit("audit", "copy.csv", drop_episodes=[103])

    assert len(pd.read_csv("copy.csv")) == (as_rows()["episode"] != 103).sum()


def test_an_import_keeps_the_annotators_for_an_audit_and_training_takes_their_majority():
    table().join(opinions()).to_csv("given.csv", index=False)
    run(f"import given.csv given.parquet {COLUMNS}")

    assert read_demonstrations("given.parquet").annotations.annotators == ("ann", "bo", "cy")
    assert len(json.loads(run("audit given.parquet --out audit --json").output)["annotators"]) == 3
    assert "majority vote" in run("train given.parquet --method bc --updates 5 --out policy").output


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (as_rows(), {}, "--map annotator=COLUMN"),
        (as_rows().rename(columns={"who": "Rater"}).drop(columns="step"), {}, "annotator=Rater"),
        (
            pd.concat([as_rows(), as_rows()[:1]]),
            {"mapping": {"annotator": "who"}},
            "same annotator",
        ),
        (as_rows().drop(columns="step"), {"mapping": {"annotator": "who"}}, "--map step=NAME"),
        (
            as_rows().replace({"who": {"cy": None}}),
            {"mapping": {"annotator": "who"}},
            "no annotator",
        ),
        (table().assign(a=0.5, b=CLEAN.observations[:, 0]), {"annotators": "ab"}, "discrete"),
        (table().join(opinions()), {"annotators": ["ann", "ann"]}, "named twice"),
        (table().join(opinions()), {"annotators": ["ann", "di"]}, "names 'di'"),
        (
            table().assign(annotator_a=CLEAN.actions, annotator_b=CLEAN.actions),
            {"mapping": {"action": "annotator_*"}},
            "--annotators annotator_a,annotator_b",
        ),
    ],
)
def test_unclear_annotations_are_refused_with_the_cure(given, options, message):
    options = {key: list(own) if key == "annotators" else own for key, own in options.items()}
    with pytest.raises(usn.UsnError, match=message):
        import_demonstrations(given, **options)


def test_episodes_that_share_an_id_are_not_taken_for_annotators():
    reused = table().assign(episode=CLEAN.episodes % 2, action=WORDS)

    assert import_demonstrations(reused).demonstrations.n_episodes == 40


@pytest.mark.parametrize("mistakes", ["by_state", "shared"])
def test_annotators_who_outvote_the_right_one_are_overruled_by_the_transitions(mistakes):
    voted, unvoted = annotated(mistakes=mistakes)
    audit = audit_labels(unvoted)

    assert (voted.actions == CLEAN.actions).mean() < 0.9
    has_a_right_vote = (voted.annotations.labels == CLEAN.actions[:, None]).any(axis=1)
    assert (audit.relabelled.actions == CLEAN.actions)[has_a_right_vote].mean() > 0.99
    if mistakes == "shared":
        assert any("'simulated 2' and 'simulated 3' err on the same" in f for f in audit.findings)


def test_a_disagreement_that_the_transitions_cannot_settle_is_reported_and_trusted_rows_settle_it():
    is_renamed = CLEAN.episodes % 2 == 0
    renamed = np.where(is_renamed, (CLEAN.actions + 1) % 4, CLEAN.actions)
    votes = Annotations(
        ("a", "b", "c"),
        np.transpose([with_noise(CLEAN, "symmetric", 0.2).actions, renamed, renamed]),
    )
    # The state shows the half in which the effects seem to have other names.
    marked = np.column_stack([CLEAN.observations, is_renamed * CLEAN.steps]).astype(np.float32)
    blank = with_blanks(
        replace(CLEAN, observations=marked, final_observations={}, annotations=votes), chosen(1)
    )
    truth = table().assign(episode=CLEAN.episodes, action=WORDS)

    unaided, aided = audit_labels(blank), audit_labels(blank, trusted=truth[chosen(0.04)])

    assert unaided.reliability == "limited" and "long stretches" in " ".join(unaided.findings)
    assert aided.reliability == "good" and (aided.relabelled.actions == CLEAN.actions).mean() > 0.97


def test_where_the_transitions_say_nothing_the_annotators_are_weighed_by_their_agreement():
    shuffled = replace(CLEAN, actions=np.random.default_rng(0).permutation(CLEAN.actions))
    voted, unvoted = annotated(shuffled)
    audit = audit_labels(unvoted)

    right = [(own.actions == shuffled.actions).mean() for own in (voted, audit.relabelled)]
    assert right[1] > right[0] + 0.03 and audit.reliability == "limited"


def test_a_column_of_actions_beside_the_annotators_is_checked_and_has_no_vote():
    voted, unvoted = annotated()
    audit = audit_labels(replace(voted, actions=with_noise(CLEAN, "pairflip", 0.6).actions))

    assert np.array_equal(audit.relabelled.actions, audit_labels(unvoted).relabelled.actions)
    assert audit.estimated_noise_rate == pytest.approx(0.6, abs=0.04)


@pytest.mark.parametrize("peer", PEERS)
def test_each_peer_beats_the_majority_vote(peer):
    voted, unvoted = annotated()
    labels, accuracies = PEERS[peer](unvoted, 0)

    assert (labels == CLEAN.actions).mean() > (voted.actions == CLEAN.actions).mean() + 0.03
    assert accuracies == pytest.approx([0.9, 0.7, 0.5], abs=0.06)


def test_the_summary_is_broken_down_by_a_demonstrator_column_which_the_import_keeps():
    is_new = CLEAN.episodes >= 30
    labels = np.where(is_new & chosen(0.3), np.roll(NAMES, 1)[CLEAN.actions], WORDS)
    who = np.where(is_new, "=novice", "expert")
    table().assign(action=labels, Demonstrator=who).to_csv("mixed.csv", index=False)
    run("import mixed.csv mixed.parquet")

    output = run("audit mixed.parquet --out audit").output

    novice, expert = Audit.load("audit").summary()["demonstrators"]
    assert (novice["demonstrator"], novice["steps"], novice["episodes"]) == ("=novice", 300, 10)
    assert novice["estimated_noise_rate"] == pytest.approx(
        (labels != WORDS)[is_new].mean(), abs=0.03
    )
    assert expert["flagged"] <= 2 and "Demonstrator 'expert': 900 steps" in output
    assert read_demonstrations("audit/relabelled.parquet").demonstrators.tolist() == who.tolist()
