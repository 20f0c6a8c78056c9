from dataclasses import replace

import numpy as np
import pytest

from usn.demonstrations import Demonstrations
from usn.errors import UsnError


@pytest.fixture
def two_episodes():
    return Demonstrations(
        observations=np.arange(10, dtype=np.float32).reshape(5, 2),
        actions=np.array([0, 1, 2, 1, 0]),
        episodes=np.array([0, 0, 0, 1, 1]),
        terminated=np.array([False, False, True, False, False]),
        truncated=np.zeros(5, dtype=bool),
        n_actions=3,
        rewards=np.ones(5),
        final_observations={0: np.array([-1, -2], dtype=np.float32)},
    )


def test_steps_count_from_zero_in_each_episode(two_episodes):
    assert two_episodes.steps.tolist() == [0, 1, 2, 0, 1]
    assert two_episodes.first_rows.tolist() == [0, 3]
    assert two_episodes.last_rows.tolist() == [2, 4]


def test_next_observations_never_cross_an_episode_end(two_episodes):
    following, known = two_episodes.next_observations()
    assert known.tolist() == [True, True, True, True, False]
    assert following[known].tolist() == [[2, 3], [4, 5], [-1, -2], [8, 9]]


def test_unrelated_rows_have_only_their_final_observations(two_episodes):
    _, known = replace(two_episodes, sequential=False).next_observations()
    assert known.tolist() == [False, False, True, False, False]


def test_an_unfinished_episode_has_no_return(two_episodes):
    assert two_episodes.finished_returns().tolist() == [3]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"actions": np.array([0, 1])}, r"actions has shape \(2,\), but there are 5"),
        ({"actions": np.zeros(5)}, "actions must be integers"),
        ({"actions": np.array([0, 1, 3, 0, 0])}, "row 2 has action 3, outside 0 to 2"),
        ({"observations": np.zeros(5)}, "at least one step"),
        ({"observations": np.full((5, 2), np.nan)}, "row 0 has a NaN"),
        ({"episodes": np.array([0, 0, 0, 2, 2])}, "rise by one"),
        ({"truncated": np.array([True, False, False, False, False])}, "row 0 has an end flag"),
        ({"n_actions": 1}, "at least 2 actions"),
        ({"action_names": ("left", "right")}, "2 action names for 3 actions"),
        ({"final_observations": {2: np.zeros(2)}}, "episode 2 but no steps"),
        ({"final_observations": {0: np.zeros(3)}}, r"of shape \(2,\)"),
    ],
)
def test_an_inconsistent_value_cannot_be_built(two_episodes, change, message):
    with pytest.raises(UsnError, match=message):
        replace(two_episodes, **change)


@pytest.mark.parametrize(
    "rows", [slice(1, 4), slice(-4, -1), [1, 2, 3], np.array([-4, -3, -2]), np.arange(5) % 4 > 0]
)
def test_rows_are_taken_by_a_slice_a_list_or_a_mask(two_episodes, rows):
    taken = two_episodes.take(rows)
    assert (taken.actions.tolist(), taken.lengths.tolist()) == ([1, 2, 1], [2, 1])
    assert list(taken.final_observations) == [0]
    assert two_episodes.steps_at(rows).tolist() == [1, 2, 0]
    assert not np.shares_memory(taken.observations, two_episodes.observations)


def test_an_episode_that_is_taken_without_its_end_has_no_final_observation(two_episodes):
    assert not two_episodes.take(slice(2)).final_observations
