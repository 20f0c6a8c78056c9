"""What an audit cannot know, and how far it can be trusted."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.audit.walker import PUSHES, walk, with_noise
from usn.audit import audit_labels, trust
from usn.errors import UsnError
from usn.noise import add_fault

CLEAN = walk(hold=0.5)


def trusting(rows, actions):
    return pd.DataFrame(
        {"episode": CLEAN.episodes[rows], "step": CLEAN.steps[rows], "action": actions}
    )


def says(audit, words):
    return any(words in finding for finding in audit.findings)


def test_a_lag_of_every_row_is_fixed_only_when_asked():
    late = add_fault(CLEAN, "lag", 1, rows=2).demonstrations

    unasked, asked = audit_labels(late), audit_labels(late, shift=2)

    assert unasked.reliability == "poor" and says(unasked, "--shift 2.")
    assert not unasked.table["flagged"].any()
    assert unasked.faults[["kind", "size", "applied"]].values.tolist() == [["lag", 2, False]]
    assert asked.faults[["kind", "size", "applied"]].values.tolist() == [["lag", 2, True]]
    assert (asked.relabelled.actions == CLEAN.actions).mean() > 0.995


def test_with_a_latency_labels_are_judged_later_and_stay_in_their_rows():
    commands = add_fault(CLEAN, "lag", 1, rows=-2).demonstrations
    noisy = with_noise(commands, "symmetric", 0.2)
    assert says(audit_labels(noisy), "--latency 2.")
    repaired = audit_labels(noisy, latency=2).relabelled.actions
    assert (repaired == commands.actions)[CLEAN.steps < 28].mean() > 0.98


@pytest.mark.parametrize(
    ("timing", "message"),
    [
        ({"shift": 30}, "longest episode"),
        ({"latency": -1}, "shift of 1"),
        ({"shift": 0.5}, "whole"),
    ],
)
def test_a_timing_that_cannot_be_is_refused(timing, message):
    with pytest.raises(UsnError, match=message):
        audit_labels(CLEAN, **timing)


def test_positions_alone_will_do():
    """The actions push the velocity, which is not recorded."""
    pushes = PUSHES[CLEAN.actions].reshape(40, 30, 2)
    speeds = np.random.default_rng(0).normal(0, 20, (40, 1, 2)) + np.cumsum(pushes, axis=1) - pushes
    positions = np.cumsum(speeds, axis=1).reshape(-1, 2).astype(np.float32)
    clean = replace(CLEAN, observations=positions, final_observations={})

    audit = audit_labels(with_noise(clean, "symmetric", 0.2))

    assert says(audit, "state may be incomplete") and not says(audit, "--shift")
    is_inner = (CLEAN.steps > 0) & (CLEAN.steps < 28)
    assert (audit.relabelled.actions == CLEAN.actions)[is_inner].mean() > 0.97


def test_a_few_columns_among_many_are_found():
    others = np.random.default_rng(0).normal(size=(len(CLEAN), 300)).astype(np.float32)
    wide = replace(
        CLEAN, observations=np.hstack([others, CLEAN.observations]), final_observations={}
    )
    audit = audit_labels(with_noise(wide, "symmetric", 0.2))
    assert says(audit, "of the 302 columns")
    assert audit.estimated_noise_rate == pytest.approx(0.2, abs=0.03)


def test_an_unexecuted_last_action_is_no_wrong_label():
    actions = CLEAN.actions.copy()
    actions[CLEAN.last_rows] = 0
    unmoved = dict(enumerate(CLEAN.observations[CLEAN.last_rows]))
    noisy = with_noise(replace(CLEAN, actions=actions, final_observations=unmoved), "pairflip", 0.2)
    assert not audit_labels(noisy).table["flagged"][CLEAN.last_rows].any()


def test_one_wrong_trusted_row_of_two_overturns_nothing():
    answers = [CLEAN.actions[3], (CLEAN.actions[500] + 1) % 4]
    audit = audit_labels(CLEAN, trusted=trusting([3, 500], answers))
    assert np.flatnonzero(audit.table["flagged"]).tolist() == [500]
    assert audit.estimated_noise_rate < 0.02 and audit.reliability == "good"


def test_trusted_rows_that_the_audit_cannot_match_make_it_poor_and_set_the_estimate():
    """They deny a quarter of the labels at random, which no transition bears out."""
    rows = np.arange(0, len(CLEAN), 6)
    answers = (CLEAN.actions[rows] + (np.arange(len(rows)) % 4 == 0)) % 4
    noisy = with_noise(CLEAN, "symmetric", 0.05)

    audit = audit_labels(noisy, trusted=trusting(rows, answers))

    assert audit.reliability == "poor" and says(audit, "more than it expects")
    low, high = audit.noise_interval
    assert 0.15 < low < audit.estimated_noise_rate < high < 0.4
    expected = noisy.actions.copy()
    expected[rows] = answers
    np.testing.assert_array_equal(audit.relabelled.actions, expected)
    assert not audit.faults["applied"].all()


def test_checking_only_suspect_rows_does_not_inflate_the_estimate():
    suspicion = np.where(np.arange(1000) < 100, 1.0, 0.0)
    estimate = trust.estimate_noise(
        suspicion, np.ones(1000, bool), np.arange(50), np.ones(50, bool)
    )
    assert estimate.rate == pytest.approx(0.1) and estimate.interval[0] < 0.1


def test_trusted_rows_teach_the_names_of_two_actions_swapped_throughout():
    swapped = replace(CLEAN, actions=np.array([0, 3, 2, 1])[CLEAN.actions])
    is_swapped = swapped.actions != CLEAN.actions
    rows = np.hstack([np.flatnonzero(is_swapped)[::30][:20], np.flatnonzero(~is_swapped)[::10]])
    audit = audit_labels(swapped, trusted=trusting(rows, CLEAN.actions[rows]))
    assert says(audit, "learned the actions' effects from the trusted rows")
    assert (audit.relabelled.actions == CLEAN.actions).mean() > 0.97


def test_trusting_a_few_flagged_rows_overturns_nothing():
    noisy = with_noise(CLEAN, "symmetric", 0.2)
    rows = np.flatnonzero((noisy.actions != CLEAN.actions) & (CLEAN.actions == 0))[:5]
    audit = audit_labels(noisy, trusted=trusting(rows, CLEAN.actions[rows]))
    assert (audit.relabelled.actions == CLEAN.actions).mean() > 0.98


def test_nothing_is_judged_by_a_leak_even_in_unordered_rows():
    copies = CLEAN.actions[:, None].astype(np.float32)
    samples = replace(CLEAN, observations=copies, sequential=False, final_observations={})
    audit = audit_labels(samples, trusted=trusting([0], [CLEAN.actions[0]]))
    assert (audit.faults["kind"].tolist(), audit.reliability) == (["leak"], "poor")
    assert np.isnan(audit.estimated_noise_rate)


def test_one_episode_among_single_rows_is_audited_in_blocks():
    clean = replace(walk(1, 260), final_observations={}, truncated=np.zeros(260, bool))
    episodes = np.maximum(np.arange(260) - 49, 0)
    audit = audit_labels(replace(clean, episodes=episodes))
    assert audit.table["flagged"].mean() < 0.05
