"""What a learner is given."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from usn.data.value import Demonstrations
from usn.errors import UsnError
from usn.spaces import ActionSpace, ObservationSpace
from usn.spaces.comparing import are_blank, by_row
from usn.spaces.frames import StateArray


@dataclass(frozen=True, eq=False)
class Transitions:
    """All that a learner may see of the recordings: no true action, no reward, no noise rate.

    Attributes:
        observations: (N, ...) states.
        next_observations: likewise, or None for data that has no successors at all.
        has_next: (N,) bool, where `next_observations` is known.
        terminated: (N,) bool. A truncated episode would have gone on, so it is not marked.
    """

    observations: StateArray
    observation_space: ObservationSpace
    action_space: ActionSpace
    next_observations: StateArray | None = None
    has_next: np.ndarray | None = None
    terminated: np.ndarray | None = None
    n_episodes: int = 1

    @classmethod
    def of(cls, demonstrations: Demonstrations, with_successors: bool = True) -> Self:
        """Leave the successors out if nothing will read them."""
        following, known = demonstrations.next_states() if with_successors else (None, None)
        return cls(
            observations=demonstrations.states,
            observation_space=demonstrations.observation_space,
            action_space=demonstrations.action_space,
            next_observations=following if np.any(known) else None,
            has_next=known,
            terminated=demonstrations.terminated,
            n_episodes=demonstrations.n_episodes,
        )

    @classmethod
    def of_states(cls, states: StateArray, n_actions: int, is_ram: bool = False) -> Self:
        """Unrelated (N, features) or (N, channels, H, W) states, with nothing else known."""
        space = replace(ObservationSpace.of_states(states.shape[1:]), is_ram=is_ram)
        return cls(states, space, ActionSpace.of_size(n_actions))

    def __len__(self) -> int:
        return len(self.observations)

    @property
    def n_actions(self) -> int:
        return self.action_space.n


@dataclass(frozen=True, eq=False)
class Member:
    """One model of a stack.

    Attributes:
        seed: fixes its initial weights, batches, complementary actions and dropout masks.
        actions: (M,) or (M, channels), the labels that it learns from. It skips a blank one.
        rows: the positions of those that it may train on; all of them if None.
        sources: (M,) the row of the transitions that has each label's state. With None, the
            labels are the transitions' own, row for row.
    """

    seed: int
    actions: np.ndarray
    rows: np.ndarray | None = None
    sources: np.ndarray | None = None

    def __post_init__(self) -> None:
        is_blank = by_row(are_blank(self.actions))
        if not is_blank.any():
            return
        if not len(rows := self.allowed_rows[~is_blank[self.allowed_rows]]):
            raise UsnError(
                "no step has a label to learn from. `usn audit` lists the ones to label."
            )
        # Never read as a label, but it must be one, for whatever indexes or scales by all of them.
        actions = self.actions.copy()
        actions[is_blank] = actions[rows[0]]
        vars(self).update(actions=actions, rows=rows)

    @property
    def allowed_rows(self) -> np.ndarray:
        return np.arange(len(self.actions)) if self.rows is None else self.rows

    def state_rows(self, rows: np.ndarray) -> np.ndarray:
        return rows if self.sources is None else self.sources[rows]
