import numpy as np
import pytest

from usn.noise import corrupt_actions
from usn.noise.registry import BUILT_IN
from usn.noise.row_by_row import LabelledRows

STREAM = np.random.default_rng(0)
STATES, ACTIONS = STREAM.normal(1, 3, (40_000, 2)), STREAM.integers(4, size=40_000)


def live_noise(kind, rate, seed, **variant):
    return BUILT_IN[kind](**variant).live(LabelledRows(STATES, ACTIONS, 4), rate, seed)


def frequencies(labels):
    """By action, label and the state's quadrant."""
    cells = ((STATES > 1) @ [16, 32]) + 4 * ACTIONS + labels
    return np.bincount(cells, minlength=64) / len(cells)


@pytest.mark.parametrize(
    ("kind", "variant"),
    [
        ("symmetric", {}),
        ("pairflip", {}),
        ("state_dependent", {}),
        ("state_dependent", {"matrices": "per_action", "standardise": True}),
    ],
)
def test_the_agent_meets_the_mistakes_that_the_recording_has(kind, variant):
    noise = live_noise(kind, 0.3, 5, **variant)
    live = noise(STATES, ACTIONS, np.full(len(ACTIONS), -1), np.random.default_rng(1))
    recorded = corrupt_actions(STATES, ACTIONS, n_actions=4, kind=kind, rate=0.3, seed=5, **variant)
    np.testing.assert_allclose(frequencies(live), frequencies(recorded), atol=0.004)


def test_a_delayed_action_is_the_previous_one_and_none_comes_from_another_episode():
    noise = live_noise("delay", 1.0, 0)
    assert noise(STATES[:2], np.array([1, 2]), np.array([3, -1]), STREAM).tolist() == [3, 2]


def test_rate_zero_changes_nothing():
    noise = live_noise("state_dependent", 0, 0)
    np.testing.assert_array_equal(noise(STATES, ACTIONS, ACTIONS, STREAM), ACTIONS)
