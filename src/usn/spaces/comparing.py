"""How two sets of labels differ: (N,) discrete ones, or (N, channels) continuous ones."""

import numpy as np


def rows_that_differ(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(N,) bool."""
    return (first != second).any(axis=tuple(range(1, first.ndim)))


def channel_rmse(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(channels,) the root mean squared error of each, in its own units."""
    return np.sqrt(np.square(np.subtract(first, second, dtype=np.float64)).mean(axis=0))


def rmse(first: np.ndarray, second: np.ndarray) -> float:
    """Over all rows and channels."""
    return float(channel_rmse(first.ravel(), second.ravel()))
