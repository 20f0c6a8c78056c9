"""A recording's clock, for the faults that move it."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from usn.data.value import Demonstrations


def row_period(demonstrations: "Demonstrations") -> float:
    """The usual seconds between two rows; 1 if the recording has neither a clock nor a rate."""
    if demonstrations.timestamps is not None:
        intervals = np.diff(demonstrations.timestamps)[np.diff(demonstrations.episodes) == 0]
        if (intervals > 0).any():
            return float(np.median(intervals[intervals > 0]))
    return 1 / (demonstrations.fps or 1)
