"""Where a transition shows little of its action, a repair must still mend more than it spoils."""

from dataclasses import replace

import numpy as np
import pytest

from usn.audit import audit_labels
from usn.audit.models.categorical.alignment import Alignment
from usn.audit.models.categorical.findings import lookalikes
from usn.audit.models.categorical.regimes import without_brief_lags
from usn.audit.timeline import Timeline
from usn.demonstrations import Demonstrations
from usn.spaces import ObservationSpace

N_ROWS, N_ACTIONS, LENGTH = 8000, 8, 200
STREAM = np.random.default_rng(0)
ACTIONS = np.repeat(STREAM.integers(N_ACTIONS, size=N_ROWS // 2), 2)
IS_FLIPPED = STREAM.random(N_ROWS) < 0.4


def game(is_ram):
    """Two of its bytes tell what was last done, on two steps in three. The others are junk."""
    stream = np.random.default_rng(1)
    shown = np.where(stream.random(N_ROWS) < 2 / 3, np.roll(ACTIONS, 1), -1)
    memory = stream.integers(4, size=(N_ROWS, 6))
    memory[:, 0], memory[:, 1] = shown + 1, (shown >= 0) * (shown % 2 + 1)
    recorded = Demonstrations(
        observations=memory.astype(np.float32),
        actions=ACTIONS,
        episodes=np.arange(N_ROWS) // LENGTH,
        terminated=np.zeros(N_ROWS, bool),
        truncated=np.arange(N_ROWS) % LENGTH == LENGTH - 1,
        n_actions=N_ACTIONS,
    )
    space = replace(ObservationSpace.of_states([6]), is_ram=is_ram)
    return replace(recorded, observation_space=space)


@pytest.mark.parametrize("is_ram", [False, True])
def test_right_labels_are_not_turned_into_the_commonest_mistake(is_ram):
    labels = np.where(IS_FLIPPED, ACTIONS == 0, ACTIONS)
    repaired = audit_labels(replace(game(is_ram), actions=labels)).relabelled.actions
    is_right = repaired == ACTIONS
    mended, spoiled = (is_right & IS_FLIPPED).sum(), (~is_right & ~IS_FLIPPED).sum()
    assert mended > max(3 * spoiled, IS_FLIPPED.sum() / 3)


@pytest.mark.parametrize("is_ram", [False, True])
def test_sound_labels_are_left_alone(is_ram):
    assert not audit_labels(game(is_ram)).table["flagged"].any()


def test_a_lag_must_last_longer_than_a_few_times_its_size():
    lags = np.concatenate([[0, 9, 9, 9, 0], [1] * 3, [0] * 2, [2] * 5, [0], [5] * 4])
    is_stuck, is_first = np.isin(np.arange(20), [8, 9]), np.isin(np.arange(20), [0, 16])
    found = without_brief_lags(Alignment(np.zeros(20, int), Timeline(is_first), lags, is_stuck))
    assert found.lags.tolist() == [0] * 5 + lags[5:].tolist()


def test_many_lookalikes_are_one_finding():
    said = lookalikes([("a", other) for other in "bcdef"])
    assert said.startswith("5 pairs of actions ('a' and 'b', 'a' and 'c', 'a' and 'd' and 2 more)")
