"""Which of the values that a source lacks a copy is given. The import's stand-ins fill them."""

from collections.abc import Iterable

import numpy as np

from usn.data.value import Demonstrations
from usn.repair.conversions import ACTION, STATE
from usn.repair.outcome import NO_FAULT


class Gaps:
    """By stream, for those that lack any value.

    Attributes:
        filled_by: (N,) the id of the fault by which each row is filled, or NO_FAULT.
    """

    def __init__(self, recorded: Demonstrations) -> None:
        masks = {ACTION: recorded.missing_actions, STATE: recorded.missing_observations}
        self._masks = {stream: own for stream, own in masks.items() if own is not None}
        self.filled_by = {stream: np.full(len(recorded), NO_FAULT) for stream in self._masks}
        self._recorded = recorded

    def fill(self, stream: str, fills: Iterable[tuple[int, slice | np.ndarray]]) -> None:
        for number, rows in fills if stream in self._masks else ():
            self.filled_by[stream][rows] = number

    def left(self, stream: str) -> np.ndarray | None:
        """The mask of the values that are still lacking."""
        if stream not in self._masks:
            return None
        return self._masks[stream] & (self.filled_by[stream] == NO_FAULT)[:, None]

    def episodes(self) -> set[int]:
        """Those that still lack any."""
        rows = (own.any(axis=1) for own in map(self.left, self._masks) if own is not None)
        return {episode for own in rows for episode in self._recorded.episodes[own].tolist()}

    def as_in_the_source(self, stream: str, values: np.ndarray) -> np.ndarray:
        """With NaN for those that are filled, so that they count as changed."""
        if stream not in self._masks or (self.filled_by[stream] == NO_FAULT).all():
            return values
        return np.where(self._masks[stream] != self.left(stream), np.nan, values)
