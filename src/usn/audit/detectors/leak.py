"""An observation column that copies the label. A model would read it and believe every label."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from usn.audit.examples import at_most
from usn.audit.faults import Fault, count_of
from usn.audit.timeline import Timeline

# How many rows after its label the copy may stand.
DELAYS = (1, 0, 2)
SAMPLE_ROWS = 20_000
# A column that follows the true action disagrees with the wrong labels, and is the best evidence.
# So a copy must be all but exact: this is its misses as a share of those of a constant guess.
MOST_MISSES = 0.02
FEWEST_CHANGES = 10


def find(
    states: np.ndarray,
    names: tuple[str, ...],
    labels: np.ndarray,
    timeline: Timeline,
    stream: np.random.Generator,
) -> Iterator[Fault]:
    """A fault for each column that is a function of the label, as a number or as one flag."""
    samples = {
        delay: at_most(np.flatnonzero(timeline.reaches(delay)), SAMPLE_ROWS, stream)
        for delay in DELAYS
    }
    n_labels = len(np.unique(labels))
    for column, values in enumerate(states.T):
        if not 1 < pd.Series(values[samples[0]]).nunique() <= n_labels + 1:
            continue
        for delay, rows in samples.items():
            if not len(rows):
                continue
            counts = pd.crosstab(labels[rows], values[rows + delay]).to_numpy()
            misses = len(rows) - counts.max(axis=1).sum()
            by_constant = len(rows) - counts.sum(axis=0).max()
            if by_constant >= FEWEST_CHANGES and misses <= MOST_MISSES * by_constant:
                yield _describe(column, names[column], delay, 1 - misses / len(rows))
                break


def _describe(column: int, name: str, delay: int, agreement: float) -> Fault:
    which = f"the label of {count_of(delay, 'row')} before" if delay else "its row's label"
    message = (
        f"column '{name}' copies {which} in {agreement:.1%} of the rows, so it would vouch for "
        "wrong labels too. It was set aside. If the logger put it there, drop it before you "
        "train; if the demonstrator could see it, keep it"
    )
    return Fault("leak", message, score=agreement, channel=column, size=delay)
