"""How often a policy takes the recorded action."""

from typing import Any

import numpy as np

from usn.demonstrations.value import Demonstrations
from usn.errors import UsnError
from usn.policies.policy import Policy
from usn.spaces import ObservationSpace
from usn.spaces.frames import StateArray, map_states
from usn.spaces.states import to_states


def measure_accuracy(
    policy: Policy, demonstrations: Demonstrations, rows: np.ndarray | None = None
) -> dict[str, Any]:
    """`accuracy`, and the `recall` and `support` (its rows) of each action that was recorded."""
    rows = np.arange(len(demonstrations)) if rows is None else rows
    states = _states_for(policy.description.observation_space, demonstrations)
    recorded = demonstrations.actions[rows]
    is_hit = (
        _own_labels(policy, demonstrations)[map_states(policy.labels, states, rows)] == recorded
    )
    counts, hits = np.bincount(recorded), np.bincount(recorded, weights=is_hit)
    names = {label: demonstrations.label_names[label] for label in np.flatnonzero(counts)}
    return {
        "accuracy": float(is_hit.mean()),
        "recall": {name: float(hits[label] / counts[label]) for label, name in names.items()},
        "support": {name: int(counts[label]) for label, name in names.items()},
        "steps": len(rows),
        "episodes": len(np.unique(demonstrations.episodes[rows])),
    }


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
