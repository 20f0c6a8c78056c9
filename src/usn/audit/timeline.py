"""Which rows follow one another."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np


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

    def cut_after(self, is_cut: np.ndarray) -> "Timeline":
        return Timeline(self.is_first | np.roll(is_cut, 1))

    @cached_property
    def lockstep(self) -> list[np.ndarray]:
        """The first rows of all runs, then their second rows, and so on.

        Longer runs come first, so each array continues a leading part of the one before.
        """
        starts, lengths = self.starts, self.stops - self.starts
        order = np.argsort(-lengths, kind="stable")
        starts, lengths = starts[order], lengths[order]
        return [starts[lengths > step] + step for step in range(lengths[0])]


def spans_of(is_inside: np.ndarray) -> list[tuple[int, int]]:
    """The start and stop of each stretch of marked rows."""
    edges = np.flatnonzero(np.diff(is_inside, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
