import numpy as np
import pytest

import usn
from usn.noise import confusion_matrix, corrupt_actions

N, K = 60_000, 4
STATES = np.random.default_rng(0).normal(size=(N, 5))
ACTIONS = np.random.default_rng(1).integers(K, size=N)
KINDS = ["symmetric", "pairflip", "state_dependent", "delay"]


def corrupt(kind, rate, states=STATES, actions=ACTIONS, **options):
    return corrupt_actions(states, actions, n_actions=K, kind=kind, rate=rate, **options)


def shares(labels, actions=ACTIONS):
    counts = confusion_matrix(actions, labels, K)
    return counts / counts.sum(axis=1, keepdims=True)


def test_symmetric_noise_spreads_evenly_over_the_other_actions():
    np.testing.assert_allclose(shares(corrupt("symmetric", 0.3)), 0.1 + 0.6 * np.eye(K), atol=0.012)


def test_pairflip_noise_moves_to_the_next_action():
    expected = 0.55 * np.eye(K) + 0.45 * np.roll(np.eye(K), 1, axis=1)
    np.testing.assert_allclose(shares(corrupt("pairflip", 0.45)), expected, atol=0.012)


@pytest.mark.parametrize(("rate", "truncated_mean"), [(0.05, 0.101), (0.45, 0.45), (0.85, 0.836)])
def test_state_dependent_noise_flips_at_the_truncated_normals_mean(rate, truncated_mean):
    assert (corrupt("state_dependent", rate) != ACTIONS).mean() == pytest.approx(
        truncated_mean, abs=0.006
    )


@pytest.mark.parametrize(("matrices", "one_matrix"), [("one", True), ("per_action", False)])
def test_one_matrix_gives_two_wrong_labels_the_same_odds_whatever_the_true_action(
    matrices, one_matrix
):
    table = shares(corrupt("state_dependent", 0.8, np.full((N, 1), 0.8), matrices=matrices))
    log_odds = np.log(table[:2, 2] / table[:2, 3])
    assert (abs(log_odds[0] - log_odds[1]) < 0.12) == one_matrix


def test_the_state_picks_the_wrong_label():
    side, actions = np.sign(STATES[:, :1]), np.zeros(N, dtype=int)
    labels = corrupt("state_dependent", 0.5, 1e6 * side, actions)
    left, right = (set(labels[side[:, 0] == sign]) - {0} for sign in (-1, 1))
    assert len(left) == len(right) == 1 and left != right


def test_standardising_removes_the_units():
    plain, rescaled = (
        corrupt("state_dependent", 0.4, s, standardise=True) for s in (STATES, 64 * STATES + 3)
    )
    assert (plain == rescaled).mean() > 0.999


def test_delay_keeps_the_last_label_for_a_while_after_a_change():
    actions = np.arange(N) // 30 % K
    labels = corrupt("delay", 0.5, actions=actions)
    wrong = np.flatnonzero(labels != actions)
    np.testing.assert_array_equal(labels[wrong], labels[wrong - 1])
    assert len(wrong) / (N / 30) == pytest.approx(1.0, abs=0.1)  # A mean lag of rate / (1 - rate).
    np.testing.assert_array_equal(
        corrupt("delay", 1, actions=actions, episodes=np.arange(N) // 30), actions
    )


@pytest.mark.parametrize("kind", KINDS)
def test_rate_zero_changes_nothing_and_a_seed_fixes_the_noise(kind):
    before = ACTIONS.copy()
    np.testing.assert_array_equal(corrupt(kind, 0), ACTIONS)
    np.testing.assert_array_equal(corrupt(kind, 0.3, seed=5), corrupt(kind, 0.3, seed=5))
    assert (corrupt(kind, 0.3, seed=5) != corrupt(kind, 0.3, seed=6)).any()
    np.testing.assert_array_equal(ACTIONS, before)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("symmetric", 1.2), r"in \[0, 1\]"),
        (("symmetric", float("nan")), r"in \[0, 1\]"),
        (("symetric", 0.1), "did you mean 'symmetric'"),
        (("pairflip", 0.1, STATES[:5]), "5 observations for 60000 actions"),
        (("pairflip", 0.1, STATES, ACTIONS + 1), "0 to 3"),
        (("state_dependent", 0.1, STATES * np.nan), "finite"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, message):
    with pytest.raises(usn.UsnError, match=message):
        corrupt(*arguments)
