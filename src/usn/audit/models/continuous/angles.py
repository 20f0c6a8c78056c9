"""Columns that wrap round, which would otherwise seem to jump."""

import numpy as np
from scipy import stats

from usn.audit.timeline import Timeline

# In radians, in degrees, and in the counts of the usual encoders.
TURNS = (2 * np.pi, 360, 2**12, 2**14, 2**16)
NEAR = 0.2  # Of a turn.


class Angles:
    """Those that leap from one end of a turn to the other. `turns` is 0 for any other column."""

    def __init__(self, values: np.ndarray, timeline: Timeline) -> None:
        self.turns, self._lows, self._centres = np.zeros((3, values.shape[1]))
        for turn in TURNS:
            for column in np.flatnonzero(np.ptp(values, axis=0) > (1 - NEAR) * turn):
                own = values[:, column]
                steps = np.abs(timeline.later(own, 1, own) - own) / turn
                is_leap = (steps > 1 - NEAR) & (steps <= 1 + 1e-6)
                # A switch between two far values leaps as well, but never stands between them.
                passes_through = ((steps > 0) & (steps < NEAR)).mean() > NEAR
                if is_leap.sum() > ((steps > NEAR) & ~is_leap).sum() and passes_through:
                    self.turns[column] = turn
                    self._lows[column] = low = -turn / 2 * (own.min() < -NEAR * turn)
                    self._centres[column] = stats.circmean(own, low + turn, low)

    def unwrap(self, values: np.ndarray, timeline: Timeline) -> np.ndarray:
        """Each run goes on past the end of the turn, and lies as near the others as it can."""
        unwrapped = values.copy()
        for column in np.flatnonzero(self.turns).tolist():
            unwrapped[:, column] = self.unwrapped(values, column, timeline)
        return unwrapped

    def unwrapped(self, values: np.ndarray, column: int, timeline: Timeline) -> np.ndarray:
        turn, runs = self.turns[column], timeline.runs
        own = np.unwrap(values[:, column].astype(np.float64), period=turn)
        away = np.bincount(runs, own) / np.bincount(runs) - self._centres[column]
        return own - turn * np.rint(away / turn)[runs]

    def wrap(self, values: np.ndarray) -> np.ndarray:
        wrapped, at = values.copy(), np.flatnonzero(self.turns)
        wrapped[:, at] = self._lows[at] + (values[:, at] - self._lows[at]) % self.turns[at]
        return wrapped

    def nearest(self, values: np.ndarray, others: np.ndarray) -> np.ndarray:
        """One run's values, moved by whole turns to the others."""
        gaps = (others - values).mean(axis=0) / np.where(self.turns, self.turns, np.inf)
        return (values + self.turns * np.rint(gaps)).astype(others.dtype)
