"""How far off the model usually is at each row. Faults must not widen it."""

import numpy as np
import pandas as pd
from scipy import ndimage

from usn.audit.continuous.recording import Recording

# In standard deviations of the channel. A simulator is exact, and rounding is no fault.
LEAST_SPREAD = 0.025
# The deviation of a normal error, from a low quantile of its size.
QUANTILE, PER_QUANTILE = 0.35, 2.2
ACTIVITY_ROWS = 5
ACTIVITY_BINS = (0.15, 0.35, 0.5, 0.65, 0.78, 0.88, 0.95, 0.985)
EDGE_BINS = (1, 2, 3, 5, 9, 17, 33)
SAMPLE_ROWS = 50_000


def spread_of(
    recording: Recording, actions: np.ndarray, predicted: np.ndarray, is_usual: np.ndarray
) -> np.ndarray:
    """(N,) for one channel. It errs more in fast motion, and where an episode cuts its window."""
    steps = np.abs(recording.timeline.later(predicted, 1, predicted) - predicted)
    activity = ndimage.uniform_filter1d(steps, ACTIVITY_ROWS)
    usual = np.flatnonzero(is_usual) if is_usual.any() else np.arange(len(actions))
    usual = usual[:: 1 + len(usual) // SAMPLE_ROWS]
    errors = PER_QUANTILE * np.abs(actions - predicted)[usual]

    bins = np.searchsorted(np.quantile(activity[usual], ACTIVITY_BINS), activity[usual])
    centres, typical = (_typical(values, bins) for values in (activity[usual], errors))
    typical = np.maximum.accumulate(np.maximum(typical, LEAST_SPREAD))
    spread = np.interp(activity, centres, typical)
    spread *= np.maximum(activity / max(centres[-1], LEAST_SPREAD), 1)

    for distance in (recording.motion.rows_after, 8 * recording.motion.rows_before):
        bins = np.digitize(distance, EDGE_BINS)
        present, factors = np.unique(bins[usual]), np.ones(len(EDGE_BINS) + 1)
        factors[present] = _typical(errors / spread[usual], bins[usual])
        spread *= np.maximum(factors, 1)[bins]
    return spread


def _typical(values: np.ndarray, bins: np.ndarray) -> np.ndarray:
    return pd.Series(values).groupby(bins).quantile(QUANTILE).to_numpy()
