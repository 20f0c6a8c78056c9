"""What a learner is given."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from usn.demonstrations.frames import FrameStacks
from usn.demonstrations.value import Demonstrations
from usn.errors import UsnError

SMALLEST_IMAGE = 36  # A smaller grid, such as a game board, is read as a vector.


@dataclass(frozen=True, eq=False)
class Transitions:
    """All that a learner may see of the recordings: no true action, no reward, no noise rate.

    Attributes:
        observations: (N, features), or stacks of frames.
        next_observations: likewise, or None for data that has no successors at all.
        has_next: (N,) bool, where `next_observations` is known.
        terminated: (N,) bool. A truncated episode would have gone on, so it is not marked.
    """

    observations: np.ndarray | FrameStacks
    n_actions: int
    next_observations: np.ndarray | FrameStacks | None = None
    has_next: np.ndarray | None = None
    terminated: np.ndarray | None = None
    n_episodes: int = 1

    @classmethod
    def of(cls, demonstrations: Demonstrations) -> Self:
        shape = demonstrations.observation_shape
        is_image = len(shape) > 2 or (len(shape) == 2 and min(shape) >= SMALLEST_IMAGE)
        if is_image and not demonstrations.frame_shape:
            raise UsnError(
                f"these observations are images of shape {shape}. If they are from an Atari game, "
                "import them with `--env ALE/NAME-v5`; if not, import features of them instead."
            )
        following, known = demonstrations.next_states()
        return cls(
            observations=demonstrations.states,
            n_actions=demonstrations.n_actions,
            next_observations=following if known.any() else None,
            has_next=known,
            terminated=demonstrations.terminated,
            n_episodes=demonstrations.n_episodes,
        )

    def __len__(self) -> int:
        return len(self.observations)

    @property
    def frame_shape(self) -> tuple[int, ...] | None:
        return self.observations.shape[1:] if isinstance(self.observations, FrameStacks) else None

    def standardisation(self) -> tuple[np.ndarray, np.ndarray]:
        """Each feature's mean and spread, with spread 1 for a constant feature."""
        assert isinstance(self.observations, np.ndarray)
        mean = self.observations.mean(axis=0, dtype=np.float64)
        spread = self.observations.std(axis=0, dtype=np.float64)
        is_constant = spread <= 1e-7 * np.abs(mean) + 1e-12
        return mean.astype(np.float32), np.where(is_constant, 1, spread).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Member:
    """One model of a stack.

    Attributes:
        seed: fixes its initial weights, batches, complementary actions and dropout masks.
        actions: (N,) the labels that it learns from.
        rows: the rows that it may train on; all of them if None.
    """

    seed: int
    actions: np.ndarray
    rows: np.ndarray | None = None
