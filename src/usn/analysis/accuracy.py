"""How nearly a policy takes the recorded actions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from usn.data.value import Demonstrations
from usn.errors import UsnError
from usn.policies.policy import Policy
from usn.spaces import ObservationSpace
from usn.spaces.comparing import channel_rmse, rmse
from usn.spaces.frames import StateArray, map_states
from usn.spaces.states import to_states

# Two continuous actions agree if they are this near, in the recording's standard deviations.
TOLERANCE = 0.25

Disagreement = Callable[[np.ndarray, np.ndarray], np.ndarray]  # Two sets of labels to (N,) bool.


def disagreement_for(demonstrations: Demonstrations) -> Disagreement:
    """Continuous actions are as far apart as the root mean square of the channels that vary."""
    if not demonstrations.is_continuous:
        return np.not_equal
    actions = demonstrations.actions[demonstrations.is_labelled]
    varies = np.ptp(actions, axis=0) > 0
    spread = actions.std(axis=0, dtype=np.float64)[varies]
    return lambda first, second: (
        np.square((first - second)[:, varies] / spread).sum(axis=1) > varies.sum() * TOLERANCE**2
    )


def score_on_recordings(
    policy: Policy, demonstrations: Demonstrations, rows: np.ndarray | None = None
) -> dict[str, Any]:
    """The scores that suit the actions, and how many `steps` and `episodes` they are taken on."""
    theirs, own = policy.description.action_space, demonstrations.action_space
    if theirs.is_continuous != own.is_continuous:
        raise UsnError(f"the policy has {theirs}, but the demonstrations have {own}.")
    rows = np.arange(len(demonstrations)) if rows is None else rows
    if not len(rows := rows[demonstrations.is_labelled[rows]]):
        raise UsnError("none of the steps to score on has a label.")
    states = _states_for(policy.description.observation_space, demonstrations)
    score = _errors if own.is_continuous else _accuracy
    return score(policy, demonstrations, map_states(policy.labels, states, rows), rows) | {
        "steps": len(rows),
        "episodes": len(np.unique(demonstrations.episodes[rows])),
    }


def _accuracy(
    policy: Policy, demonstrations: Demonstrations, taken: np.ndarray, rows: np.ndarray
) -> dict[str, Any]:
    """`accuracy`, and the `recall` and `support` (its rows) of each action that was recorded."""
    recorded = demonstrations.actions[rows]
    is_hit = _own_labels(policy, demonstrations)[taken] == recorded
    counts, hits = np.bincount(recorded), np.bincount(recorded, weights=is_hit)
    names = {label: demonstrations.label_names[label] for label in np.flatnonzero(counts)}
    return {
        "accuracy": float(is_hit.mean()),
        "recall": {name: float(hits[label] / counts[label]) for label, name in names.items()},
        "support": {name: int(counts[label]) for label, name in names.items()},
    }


def _errors(
    policy: Policy, demonstrations: Demonstrations, taken: np.ndarray, rows: np.ndarray
) -> dict[str, Any]:
    """`rmse` and `channel_rmse`, each channel's `spread` to judge them by, and `agreement`."""
    recorded, taken = demonstrations.actions[rows], taken[:, _own_channels(policy, demonstrations)]
    names, spreads = demonstrations.label_names, recorded.std(axis=0, dtype=np.float64)
    return {
        "rmse": rmse(taken, recorded),
        "channel_rmse": dict(zip(names, channel_rmse(taken, recorded).tolist(), strict=True)),
        "spread": dict(zip(names, spreads.tolist(), strict=True)),
        "agreement": float((~disagreement_for(demonstrations)(taken, recorded)).mean()),
    }


def _own_channels(policy: Policy, demonstrations: Demonstrations) -> list[int]:
    """The policy's channel for each of the demonstrations': by name if both have the same names."""
    theirs, own = policy.description.action_space, demonstrations.action_space
    if theirs.n != own.n:
        raise UsnError(
            f"the policy has {theirs.n} action channels, but the demonstrations have {own.n}."
        )
    names, own_names = policy.description.action_names or theirs.names, demonstrations.label_names
    if names and sorted(set(names)) == sorted(own_names):
        return [names.index(name) for name in own_names]
    return list(range(own.n))


def _states_for(space: ObservationSpace, demonstrations: Demonstrations) -> StateArray:
    """Columns are matched by name where both sides have names."""
    own, states = demonstrations.observation_space, demonstrations.states
    if own.has_names and space.has_names and own.feature_names != space.feature_names:
        return to_states(space, own.as_table(np.asarray(states))).values
    if own.state_space.shape != space.state_space.shape:
        raise UsnError(f"the policy reads {space}, but the demonstrations have {own}.")
    return states


def _own_labels(policy: Policy, demonstrations: Demonstrations) -> np.ndarray:
    """The demonstrations' label for each of the policy's, and -1 where they have none.

    Two files number their actions differently when one of them lacks an action.
    """
    theirs, own = policy.description.action_space, demonstrations.action_space
    names, own_names = policy.description.action_names, demonstrations.action_names
    if names and own_names and set(names) & set(own_names):
        return np.array([own_names.index(name) if name in own_names else -1 for name in names])
    if theirs.shape != own.shape:
        raise UsnError(f"the policy has {theirs}, but the demonstrations have {own}.")
    return own.labels(theirs.values)
