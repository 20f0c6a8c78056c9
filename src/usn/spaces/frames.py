"""Image states that are built when they are asked for, so that each image is held once."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

VALUES_AT_ONCE = 2**23


class LazyImages:
    """Indexed like an (N, channels, H, W) uint8 array."""

    dtype = np.dtype(np.uint8)

    @property
    @abstractmethod
    def shape(self) -> tuple[int, ...]: ...

    @abstractmethod
    def __getitem__(self, rows: ArrayLike | slice) -> np.ndarray: ...

    def __len__(self) -> int:
        return self.shape[0]


StateArray = np.ndarray | LazyImages


class Successors(NamedTuple):
    """Where a recording keeps the observation that followed each of its N rows.

    Attributes:
        continues: (N,) bool, where the next row holds it.
        finals: the one after an episode's last step, by the row of that step.
    """

    continues: np.ndarray
    finals: Mapping[int, np.ndarray]

    @property
    def known(self) -> np.ndarray:
        return self.continues | np.isin(np.arange(len(self.continues)), list(self.finals))

    def of(self, stored: np.ndarray) -> np.ndarray:
        """Where it is unknown, the row's own observation stands in."""
        following = stored[np.arange(len(stored)) + self.continues]
        for row, final in self.finals.items():
            following[row] = final
        return following


@dataclass(frozen=True, eq=False)
class FrameStacks(LazyImages):
    """Each row's frame after those of the rows before it.

    Attributes:
        frames: (N, H, W) uint8.
        steps: (N,) each row's position in its episode, whose first frame fills what lies before.
    """

    frames: np.ndarray
    steps: np.ndarray
    depth: int

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self.frames), self.depth, *self.frames.shape[1:])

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
    """The stack that followed each row. Where that is unknown, the row's own frame repeats."""

    successors: Successors

    def __getitem__(self, rows: ArrayLike | slice) -> np.ndarray:
        rows, (continues, finals) = self._as_array(rows), self.successors
        newest = (rows + continues[rows])[..., None]
        stacks = self.frames[np.concatenate([self._frame_rows(rows)[..., 1:], newest], axis=-1)]
        for place in map(tuple, np.argwhere(~continues[rows])):
            stacks[place][-1] = finals.get(rows[place] % len(self), stacks[place][-1])
        return stacks


@dataclass(frozen=True, eq=False)
class ImageChanges(LazyImages):
    """Each image's channels, then how much each grew brighter, then how much darker."""

    before: StateArray
    after: StateArray

    @property
    def shape(self) -> tuple[int, ...]:
        rows, channels, *sides = self.before.shape
        return (rows, 3 * channels, *sides)

    def __getitem__(self, rows: Any) -> np.ndarray:
        before, after = self.before[rows], self.after[rows]
        shared = np.minimum(before, after)
        return np.concatenate([before, after - shared, before - shared], axis=-3)


@dataclass(frozen=True, eq=False)
class JoinedImages(LazyImages):
    """The rows of several arrays, end to end."""

    parts: Sequence[StateArray]

    @property
    def shape(self) -> tuple[int, ...]:
        return (sum(map(len, self.parts)), *self.parts[0].shape[1:])

    def __getitem__(self, rows: Any) -> np.ndarray:
        rows, starts = np.arange(len(self))[rows], np.cumsum([0, *map(len, self.parts)])
        owners = np.searchsorted(starts, rows, side="right") - 1
        images = np.empty((*rows.shape, *self.shape[1:]), self.dtype)
        for part in np.unique(owners).tolist():
            images[owners == part] = self.parts[part][rows[owners == part] - starts[part]]
        return images


def join_states(parts: Sequence[StateArray]) -> StateArray:
    """Vectors are copied, and images are left where they are."""
    return JoinedImages(parts) if len(parts[0].shape) > 2 else np.concatenate([p[:] for p in parts])


def rows_at_once(shape: tuple[int, ...]) -> int:
    """How many of (N, ...) states to turn into floats at a time."""
    return max(1, VALUES_AT_ONCE // prod(shape[1:]))


def map_states(
    function: Callable[[np.ndarray], np.ndarray], states: StateArray, rows: np.ndarray
) -> np.ndarray:
    """`function(states[rows])`, without holding all those states at once."""
    pieces = np.array_split(rows, 1 + len(rows) // rows_at_once(states.shape))
    return np.concatenate([function(states[piece]) for piece in pieces])
