"""The suggested actions, for the detectors to divide among their faults."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from usn.audit.faults import Fault, Kind


@dataclass(frozen=True, eq=False)
class Outcome:
    """Each row that changes is claimed by one fault.

    Attributes:
        labels: (N,) before any fix but the user's own shift.
        probabilities: (N, K), of each row's true action.
    """

    labels: np.ndarray
    probabilities: np.ndarray
    names: tuple[str, ...]

    @cached_property
    def suggested(self) -> np.ndarray:
        return self.probabilities.argmax(axis=1)

    @cached_property
    def is_unclaimed(self) -> np.ndarray:
        """(N,) the rows to change that belong to no fault yet."""
        return self.suggested != self.labels

    def claim(self, start: int, stop: int, among: np.ndarray | None = None) -> np.ndarray:
        """Take the unclaimed rows of a span, or those of them that the (N,) mask marks."""
        rows = start + np.flatnonzero(self.is_unclaimed[start:stop])
        rows = rows if among is None else rows[among[rows]]
        self.is_unclaimed[rows] = False
        return rows

    def fault(
        self,
        kind: Kind,
        message: str,
        span: tuple[int, int] | None,
        rows: np.ndarray,
        size: int | None = None,
        channel: int | None = None,
    ) -> Fault:
        """Its score is the mean suspicion of the rows that it changes."""
        score = 1 - float(self.probabilities[rows, self.labels[rows]].mean())
        return Fault(kind, message, score, span, channel, size, rows, self.suggested[rows])

    def quoted(self, label: int) -> str:
        return f"'{self.names[label]}'"
