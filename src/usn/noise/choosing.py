"""Where a fault falls."""

import numpy as np


def choose_share(count: int, share: float, stream: np.random.Generator) -> np.ndarray:
    """(count,) bool, with the nearest whole number set. A larger share holds a smaller one."""
    return stream.permutation(count) < round(share * count)


def choose_spans(
    count: int, share: float, shortest: int, longest: int, stream: np.random.Generator
) -> np.ndarray:
    """(count,) bool, set in runs that do not overlap. The last is cut to meet the share."""
    covered = round(share * count)
    lengths = stream.integers(shortest, longest + 1, covered // shortest + 1)
    starts = np.cumsum(lengths) - lengths
    span_of_row = np.repeat(np.arange(len(lengths)), np.clip(covered - starts, 0, lengths))
    # Each span goes into its own gap between the other rows, while there are enough gaps.
    n_spans, n_gaps = int((starts < covered).sum()), count - covered + 1
    rows_before = np.sort(stream.choice(n_gaps, n_spans, replace=n_spans > n_gaps))
    chosen = np.zeros(count, bool)
    chosen[np.arange(covered) + rows_before[span_of_row]] = True
    return chosen


def choose_block(count: int, share: float, stream: np.random.Generator) -> np.ndarray:
    """(count,) bool, with the nearest whole number set in one run."""
    size = round(share * count)
    return np.roll(np.arange(count) < size, stream.integers(count - size + 1))


def choose_length(shortest: int, longest: int, room: int, stream: np.random.Generator) -> int:
    return min(int(stream.integers(shortest, longest + 1)), room)
