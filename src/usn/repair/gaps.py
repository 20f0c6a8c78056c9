"""Which of the values that a source's states lack a copy is given. Stand-ins fill them."""

from collections.abc import Iterable

import numpy as np

from usn.data.value import Demonstrations
from usn.repair.outcome import NO_FAULT


class Gaps:
    """From the id and the rows of each fault that fills some.

    Attributes:
        filled_by: (N,) the id of the fault by which each row is filled, or NO_FAULT.
        left: the mask of the values that are still lacking, or None.
        old: the states, with NaN for those that are filled, so that they count as changed.
    """

    def __init__(self, recorded: Demonstrations, fills: Iterable[tuple[int, slice]]) -> None:
        self.filled_by = np.full(len(recorded), NO_FAULT)
        self.left, self.old = recorded.missing_observations, recorded.observations
        if (is_missing := self.left) is not None:
            for number, rows in fills:
                self.filled_by[rows] = number
            self.left = is_missing & (self.filled_by == NO_FAULT)[:, None]
            if (self.filled_by != NO_FAULT).any():
                self.old = np.where(is_missing != self.left, np.nan, self.old)
