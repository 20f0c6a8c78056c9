"""Which rows follow one another."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

# A recursion along the rows takes a Python step for each row of the longest piece.
LONGEST_PIECE = 1000


@dataclass(frozen=True, eq=False)
class Timeline:
    """Runs of consecutive steps. `is_first` is (N,) bool, and marks where each run starts."""

    is_first: np.ndarray

    def __len__(self) -> int:
        return len(self.is_first)

    @cached_property
    def runs(self) -> np.ndarray:
        """(N,) the number of each row's run."""
        return np.cumsum(self.is_first) - 1

    @cached_property
    def starts(self) -> np.ndarray:
        return np.flatnonzero(self.is_first)

    @cached_property
    def stops(self) -> np.ndarray:
        return np.append(self.starts[1:], len(self))

    def reaches(self, by: int | np.ndarray) -> np.ndarray:
        """(N,) whether the row `by` rows later is in the same run."""
        later = np.arange(len(self)) + by
        return (later >= self.starts[self.runs]) & (later < self.stops[self.runs])

    def later(self, values: np.ndarray, by: int | np.ndarray, missing: Any) -> np.ndarray:
        """For each row, the value `by` rows later, or `missing` if its run does not reach there."""
        moved = values.take(np.arange(len(self)) + by, axis=0, mode="clip")
        return np.where(self.reaches(by).reshape(-1, *[1] * (values.ndim - 1)), moved, missing)

    def nearest(self, rows: np.ndarray, by: int) -> np.ndarray:
        """The rows `by` rows later, or the nearest that their runs reach."""
        runs = self.runs[rows]
        return np.clip(rows + by, self.starts[runs], self.stops[runs] - 1)

    def cut_after(self, is_cut: np.ndarray) -> "Timeline":
        return Timeline(self.is_first | np.roll(is_cut, 1))

    def spans(self, is_inside: np.ndarray) -> Iterator[tuple[int, int]]:
        """The start and stop of each stretch of marked rows that lies within one run."""
        starts = np.flatnonzero(is_inside & ~self.later(is_inside, -1, False))
        stops = np.flatnonzero(is_inside & ~self.later(is_inside, 1, False)) + 1
        return zip(starts.tolist(), stops.tolist(), strict=True)

    @cached_property
    def lockstep(self) -> list[np.ndarray]:
        """The first rows of all runs, then their second rows, and so on.

        Longer runs come first, so each array continues a leading part of the one before.
        A very long run counts as several.
        """
        steps = np.arange(len(self)) - self.starts[self.runs]
        starts = np.flatnonzero(steps % LONGEST_PIECE == 0)
        lengths = np.diff(starts, append=len(self))
        order = np.argsort(-lengths, kind="stable")
        starts, lengths = starts[order], lengths[order]
        return [starts[lengths > step] + step for step in range(lengths[0])]
