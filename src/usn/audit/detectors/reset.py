"""Rows after which a new episode starts, though the file does not say so."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from usn.audit.examples import at_most
from usn.audit.faults import Fault
from usn.audit.timeline import Timeline

LEAST_MISFIT = 10.0  # In the forward model's errors.
LEAST_JUMP = 0.5  # In standard deviations of the state.
MOST_STARTS = 2000
FEWEST_STARTS = 5
MARGIN = 1.5


def find(
    states: np.ndarray, rows: np.ndarray, timeline: Timeline, stream: np.random.Generator
) -> np.ndarray:
    """Those of the rows that jump to a state like those that episodes start in."""
    rows = rows[np.abs(states[rows + 1] - states[rows]).max(axis=1) > LEAST_JUMP]
    starts = states[at_most(timeline.starts, MOST_STARTS, stream)]
    nearest = KDTree(starts)
    if len(starts) >= FEWEST_STARTS:
        reach = MARGIN * np.quantile(nearest.query(starts, k=[2])[0], 0.95)
    else:
        others = states[at_most(np.arange(len(states)), MOST_STARTS, stream)]
        reach = np.median(nearest.query(others)[0])
    return rows[nearest.query(states[rows + 1])[0] <= reach]


def describe(is_reset: np.ndarray, surprises: np.ndarray) -> Iterator[Fault]:
    message = "the state jumps to one that episodes start in, so a new one starts at the next row"
    for row in np.flatnonzero(is_reset).tolist():
        yield Fault("reset", message, -float(np.expm1(-surprises[row])), (row, row + 1))
