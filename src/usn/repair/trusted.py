"""Steps whose true actions are known."""

from typing import NamedTuple

import numpy as np


class Trusted(NamedTuple):
    """Rising rows, and their true actions.

    Attributes:
        actions: (n,) labels, or (n, channels) floats with NaN in a channel that is not given.
        is_sample: false for a review's corrections. They were picked for being wrong, so they say
            nothing of how many others are.
    """

    rows: np.ndarray
    actions: np.ndarray
    is_sample: np.ndarray


NONE_TRUSTED = Trusted(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, bool))
