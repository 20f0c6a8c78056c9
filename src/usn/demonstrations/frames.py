"""States that are stacks of frames, built when they are asked for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

STACKS_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class FrameStacks:
    """Indexed like an (N, depth, H, W) array, but holds each frame once. The oldest comes first.

    Attributes:
        frames: (N, H, W) uint8.
        steps: (N,) each row's position in its episode, whose first frame fills what lies before.
    """

    frames: np.ndarray
    steps: np.ndarray
    depth: int

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), self.depth, *self.frames.shape[1:])

    @property
    def dtype(self) -> np.dtype:
        return self.frames.dtype

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, rows: ArrayLike | slice) -> np.ndarray:
        return self.frames[self._frame_rows(self._as_array(rows))]

    def _as_array(self, rows: ArrayLike | slice) -> np.ndarray:
        if isinstance(rows, slice):
            return np.arange(*rows.indices(len(self)))
        rows = np.asarray(rows)
        return np.flatnonzero(rows) if rows.dtype == bool else rows

    def _frame_rows(self, rows: np.ndarray) -> np.ndarray:
        ages = np.arange(self.depth)[::-1]
        return rows[..., None] - np.minimum(ages, self.steps[rows][..., None])


@dataclass(frozen=True, eq=False)
class NextFrameStacks(FrameStacks):
    """The stack that followed each row. Where that is unknown, the row's own frame repeats.

    Attributes:
        continues: (N,) bool, where the next row holds the next frame.
        final_frames: the frame after an episode's last step, by the row of that step.
    """

    continues: np.ndarray
    final_frames: Mapping[int, np.ndarray]

    def __getitem__(self, rows: ArrayLike | slice) -> np.ndarray:
        rows = self._as_array(rows)
        newest = (rows + self.continues[rows])[..., None]
        stacks = self.frames[np.concatenate([self._frame_rows(rows)[..., 1:], newest], axis=-1)]
        for place in map(tuple, np.argwhere(~self.continues[rows])):
            stacks[place][-1] = self.final_frames.get(rows[place] % len(self), stacks[place][-1])
        return stacks


def newest_frames(states: np.ndarray) -> np.ndarray:
    """What a recording keeps of (N, ...) states: a stack's last frame, or all of a vector."""
    return states[:, -1] if states.ndim == 4 else states


def map_states(
    function: Callable[[np.ndarray], np.ndarray], states: np.ndarray | FrameStacks, rows: np.ndarray
) -> np.ndarray:
    """`function(states[rows])`, without holding all those stacks at once."""
    pieces = (
        np.array_split(rows, 1 + len(rows) // STACKS_AT_ONCE) if len(states.shape) > 2 else [rows]
    )
    return np.concatenate([function(states[piece]) for piece in pieces])
