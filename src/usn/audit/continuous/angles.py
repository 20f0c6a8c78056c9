"""Columns that wrap round, which would otherwise seem to jump."""

import numpy as np

from usn.audit.timeline import Timeline

FULL_TURNS = (2 * np.pi, 360.0)


def find_periods(values: np.ndarray, timeline: Timeline) -> np.ndarray:
    """(columns,) a full turn where a column leaps from one end of it to the other, and else 0."""
    periods = np.zeros(values.shape[1])
    ranges = np.ptp(values, axis=0)
    for turn in FULL_TURNS:
        for column in np.flatnonzero(ranges > 0.9 * turn):
            own = values[:, column]
            steps = np.abs(timeline.later(own, 1, own) - own) / turn
            is_leap = (steps > 0.8) & (steps < 1.001)
            # A switch between two far values leaps as well, but never stands between them.
            passes_through = ((steps > 0) & (steps < 0.2)).mean() > 0.1
            if is_leap.sum() > ((steps > 0.2) & ~is_leap).sum() and passes_through:
                periods[column] = turn
    return periods


def unwrap(values: np.ndarray, periods: np.ndarray, timeline: Timeline) -> np.ndarray:
    """Each run goes on past the end of the turn, from its own first value."""
    unwrapped = values.copy()
    for column in np.flatnonzero(periods):
        own, period = values[:, column], periods[column]
        turns = np.cumsum(np.rint((timeline.later(own, -1, own) - own) / period))
        unwrapped[:, column] += period * (turns - turns[timeline.starts][timeline.runs])
    return unwrapped
