from dataclasses import replace

import numpy as np
import pytest

from tests.audit.walker import PUSHES, walk, with_noise
from usn.audit import audit_labels, render_report
from usn.audit.models.categorical.checks import find_lookalikes
from usn.audit.models.categorical.examples import Examples

CLEAN = walk(20)


def assert_left_alone(audit, words):
    assert any(words in finding for finding in audit.findings), audit.findings
    assert not audit.table["flagged"].any()
    assert audit.summary()["estimated_noise_rate"] is None


@pytest.mark.parametrize(("shift", "words"), [(1, "1 row after"), (-3, "3 rows before")])
def test_a_column_out_of_step_is_reported_and_left_alone(shift, words):
    noisy = with_noise(walk(hold=0.5), "symmetric", 0.1)
    assert_left_alone(audit_labels(replace(noisy, actions=np.roll(noisy.actions, shift))), words)


@pytest.mark.parametrize("run_length", [1, 20, len(CLEAN)])
def test_unrelated_labels_hold_nothing_to_learn(run_length):
    labels = np.random.default_rng(100).integers(4, size=len(CLEAN) // run_length)
    unrelated = replace(CLEAN, actions=labels.repeat(run_length))
    assert_left_alone(audit_labels(unrelated), "nothing to learn")


def test_a_handful_of_rows_is_left_alone():
    assert_left_alone(audit_labels(walk(1, 3)), "at least 30 rows")


def test_actions_with_one_effect_are_never_changed_into_each_other():
    clean = walk(whim=1, pushes=np.vstack([PUSHES, PUSHES[0]]))
    noisy = with_noise(clean, "symmetric", 0.1)

    audit = audit_labels(noisy)

    twins, actor, *_ = audit.findings
    assert "'0' and '4' cannot be told apart" in twins
    assert "looks random" in actor
    table = audit.table
    among_twins = table["action"].isin([0, 4]) & table["suggested_action"].isin([0, 4])
    assert not table["flagged"][among_twins].any()
    assert (table["suggested_action"] == clean.actions)[
        np.isin(clean.actions, [1, 2, 3])
    ].mean() > 0.97


def test_states_that_ignore_the_actions_are_not_mistaken_for_a_shift():
    states = np.random.default_rng(100).normal(size=(len(CLEAN), 2))
    samples = replace(CLEAN, observations=states, actions=(states @ PUSHES.T).argmax(axis=1))
    assert_left_alone(audit_labels(samples), "--unordered")


def test_without_next_states_the_state_alone_is_used_and_its_fixes_are_only_offered():
    states = np.random.default_rng(100).normal(size=(len(CLEAN), 2))
    actions = (states @ PUSHES.T).argmax(axis=1)
    clean = replace(
        CLEAN, observations=states, actions=actions, sequential=False, final_observations={}
    )
    audit = audit_labels(with_noise(clean, "symmetric", 0.2))
    assert any("weaker" in finding for finding in audit.findings)
    assert audit.n_flagged == 0 and audit.faults["only_offered_because"].str.contains("next").all()
    offered = audit.recorded.actions.copy()
    offered[clean.first_rows[audit.fixes["episode"]] + audit.fixes["step"]] = audit.fixes["action"]
    assert (offered == actions).mean() > 0.93


def test_last_steps_without_a_next_state_are_judged_by_the_policy():
    clean = replace(walk(150, 4, whim=0), final_observations={})
    audit = audit_labels(with_noise(clean, "symmetric", 0.3))
    assert any("no next state (150 here)" in finding for finding in audit.findings)
    assert (audit.relabelled.actions == clean.actions)[clean.last_rows].mean() > 0.8


def test_two_actions_that_are_never_taken_are_not_lookalikes():
    stream = np.random.default_rng(0)
    truth = stream.integers(2, size=2000)
    labels = np.where(stream.random(2000) < 0.3, stream.integers(4, size=2000), truth)
    features = np.column_stack([np.zeros(2000), 5 * truth]) + stream.normal(0, 0.1, (2000, 2))
    recorded = Examples.unordered(features.astype(np.float32), labels)
    assert find_lookalikes(recorded, truth, 1, 4, stream) == []


def test_the_report_leaves_out_actions_that_never_occur():
    names = (*CLEAN.action_names, "jump")
    page = render_report(audit_labels(replace(CLEAN, n_actions=5, action_names=names)))
    matrix = page.partition('<table id="confusion">')[2].partition("</table>")[0]
    assert "south" in matrix and "jump" not in matrix
