"""Channels that equal a state column to the last digit, which no real command does."""

from dataclasses import dataclass

import numpy as np

from usn.audit.timeline import Timeline
from usn.data.value import Demonstrations

OFFSETS = (0, 1)
SCREENED_ROWS_PER_EPISODE, FEWEST_SCREENED = 4, 2000
FEWEST_CHANGES, IN_AN_EPISODE, EVERYWHERE = 5, 0.9, 0.999


@dataclass(frozen=True, eq=False)
class Copy:
    """A channel that equals a column of the state `offset` rows later.

    Attributes:
        in_episodes: (episodes,) where it does.
        share: of the rows at which the channel changes.
    """

    channel: int
    column: int
    offset: int
    in_episodes: np.ndarray
    share: float

    @property
    def is_everywhere(self) -> bool:
        return self.share >= EVERYWHERE

    @property
    def is_the_rule(self) -> bool:
        return self.share > 0.5


def find_copies(recorded: Demonstrations, timeline: Timeline) -> list[Copy]:
    states, actions = np.asarray(recorded.states, np.float32), recorded.actions.astype(np.float32)
    screened = max(FEWEST_SCREENED, SCREENED_ROWS_PER_EPISODE * recorded.n_episodes)
    is_inner, copies = timeline.reaches(-1) & timeline.reaches(max(OFFSETS)), []
    for channel, values in enumerate(actions.T):
        # At rest, a command and a state may be equal by right.
        rows = np.flatnonzero(is_inner & (values != np.roll(values, 1)))
        changes = np.bincount(recorded.episodes[rows], minlength=recorded.n_episodes)
        few = rows[:: 1 + len(rows) // (2 * screened)]
        for offset in OFFSETS:
            hits = (states[few + offset] == values[few, None]).sum(axis=0)
            for column in np.flatnonzero(hits >= 2).tolist():
                is_equal = states[rows + offset, column] == values[rows]
                equal = np.bincount(recorded.episodes[rows], is_equal, len(changes))
                in_episodes = (equal >= IN_AN_EPISODE * changes) & (changes >= FEWEST_CHANGES)
                copy = Copy(channel, column, offset, in_episodes, float(is_equal.mean()))
                if in_episodes.any() or (copy.is_everywhere and len(rows) >= FEWEST_CHANGES):
                    copies.append(copy)
    return copies
