"""How two sets of labels differ: (N,) discrete ones, or (N, channels) continuous ones."""

import numpy as np

from usn.spaces.actions import NO_LABEL


def are_blank(labels: np.ndarray) -> np.ndarray:
    """Of the same shape: where a label is NO_LABEL, or a value is NaN."""
    return np.isnan(labels) if labels.dtype.kind == "f" else labels == NO_LABEL


def differ(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of the same shape. Two blanks are alike."""
    return (first != second) & ((first == first) | (second == second))


def by_row(cells: np.ndarray) -> np.ndarray:
    """(N,) whether any of a row's cells is marked."""
    return np.asarray(cells.any(axis=tuple(range(1, cells.ndim))))


def rows_that_differ(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(N,) bool."""
    return by_row(differ(first, second))


def channel_rmse(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(channels,) the root mean squared error of each, in its own units."""
    return np.sqrt(np.square(np.subtract(first, second, dtype=np.float64)).mean(axis=0))


def rmse(first: np.ndarray, second: np.ndarray) -> float:
    """Over all rows and channels."""
    return float(channel_rmse(first.ravel(), second.ravel()))
