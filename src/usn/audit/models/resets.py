"""Telling an unmarked reset from another jump of the state, such as an impact."""

import numpy as np
from scipy.spatial import KDTree

from usn.audit.sampling import CHUNK_ROWS, evenly

LEAST_JUMP = 0.5  # In standard deviations of the state.


def lead_to_a_start(states: np.ndarray, rows: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Which of the rows jump to a state like those that episodes start in.

    That is no further from a start than the starts are from each other, with room for a few more,
    and most of the way there from the state before. A touchdown is a jump, but gets no nearer.

    Args:
        states: (N, columns), standardised.
    """
    known = states[evenly(starts, CHUNK_ROWS)]
    nearest = KDTree(known)
    before, after = (nearest.query(states[rows + by])[0] for by in (0, 1))
    usual = nearest.query(known, k=[2])[0].max()  # Infinite if there is only one.
    jumps = np.abs(states[rows + 1] - states[rows]).max(axis=1)
    is_among_starts = after <= (usual if np.isfinite(usual) else 0)
    gets_near = (is_among_starts | (2 * after < before)) & (after <= 2 * usual)
    # An episode's first reading may be left over from the one before.
    return gets_near & (jumps > LEAST_JUMP) & ~np.isin(rows, starts)
