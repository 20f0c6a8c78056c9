"""State columns that repeat the action. A model would read them, and believe every action."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from usn.audit.sampling import CHUNK_ROWS, NO_LABEL, evenly
from usn.audit.timeline import Timeline

# How many rows after its action the copy may stand.
DELAYS = (1, 0, 2)
# A column that follows the true action disagrees with the wrong labels, and is the best evidence.
# So a copy must be all but exact: this is its misses as a share of those of a constant guess.
MOST_MISSES = 0.02
FEWEST_CHANGES = 10


class Copy(NamedTuple):
    """A column that holds the action of `delay` rows before, in a `share` of the rows."""

    column: int
    delay: int
    share: float
    channel: int | None = None

    @property
    def is_exact(self) -> bool:
        return self.share >= 1 - MOST_MISSES


def is_echo(column: str) -> bool:
    return "action" in column.lower()


def copies_of_labels(states: np.ndarray, labels: np.ndarray, timeline: Timeline) -> list[Copy]:
    """Each column that is a function of the label, as a number or as one flag."""
    samples = {
        delay: evenly(np.flatnonzero(timeline.reaches(delay) & (labels != NO_LABEL)))
        for delay in DELAYS
    }
    n_labels, copies = len(np.unique(labels)), []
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
                copies.append(Copy(column, delay, 1 - misses / len(rows)))
                break
    return copies


def copies_of_channels(states: np.ndarray, actions: np.ndarray, timeline: Timeline) -> list[Copy]:
    """Each column that equals a channel to the last digit in some rows, as no real command does."""
    states, actions = states.astype(np.float32), actions.astype(np.float32)
    is_inner, copies = timeline.reaches(-1) & timeline.reaches(max(DELAYS)), []
    for channel, values in enumerate(actions.T):
        # At rest, a command and a state may be equal by right.
        rows = evenly(np.flatnonzero(is_inner & (values != np.roll(values, 1))), CHUNK_ROWS)
        for delay in DELAYS if len(rows) >= FEWEST_CHANGES else ():
            hits = (states[rows + delay] == values[rows, None]).sum(axis=0)
            columns = np.flatnonzero(hits > 2).tolist()
            copies += [Copy(column, delay, hits[column] / len(rows), channel) for column in columns]
    return copies
