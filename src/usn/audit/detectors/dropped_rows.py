"""Transitions that span several steps, because the rows between were not recorded."""

from collections.abc import Iterator

import numpy as np

from usn.audit.faults import Fault, count_of

LEAST_PACE = 1.6
MOST_DROPPED = 20
# The share of the misfit that a longer step must explain. A bump can pass for one now and then, so
# unless a file has many, they must be plain.
LEAST_EXPLAINED, PLAINLY_EXPLAINED, MANY = 0.8, 0.98, 0.002


def count(seen: np.ndarray, expected: np.ndarray, n_rows: int) -> np.ndarray:
    """(N,) missing rows. The state moved as was expected, but several times as far.

    Args:
        seen, expected: (N, columns) changes, in units of the forward model's error. So the columns
            that it predicts best, such as positions, decide.
        n_rows: of the whole file.
    """
    paces = (seen * expected).sum(axis=1) / (np.square(expected).sum(axis=1) + 1e-9)
    misfits = np.square(seen - expected).sum(axis=1)
    left = np.square(seen - paces[:, None] * expected).sum(axis=1)
    is_longer = (paces > LEAST_PACE) & (paces < MOST_DROPPED + 1)
    is_longer &= left < (1 - LEAST_EXPLAINED) * misfits
    if is_longer.sum() < MANY * n_rows:
        is_longer &= left < (1 - PLAINLY_EXPLAINED) * misfits
    return np.where(is_longer, paces.round() - 1, 0).astype(int)


def describe(dropped: np.ndarray, surprises: np.ndarray) -> Iterator[Fault]:
    for row in np.flatnonzero(dropped).tolist():
        message = (
            f"the state moves about {dropped[row] + 1} times as far as in one step, so the "
            f"recording seems to lack {count_of(dropped[row], 'row')} here"
        )
        score = -float(np.expm1(-surprises[row]))
        yield Fault("dropped_rows", message, score, (row, row + 1), size=int(dropped[row]))
