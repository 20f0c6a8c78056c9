"""A recording of any size, dealt into batches of episodes. The model is fitted on the first."""

from dataclasses import dataclass, replace

import numpy as np

from usn.audit.sampling import NO_LABEL
from usn.audit.screening import Screening
from usn.audit.timeline import Timeline
from usn.data.value import Demonstrations
from usn.errors import UsnError

MOST_ACTIONS, MOST_CHANNELS = 1000, 256
# A batch holds several numbers for each row and action.
BATCH_ROWS, BATCH_VALUES = 100_000, 50_000_000
LONGEST_PIECE = 5000


@dataclass(frozen=True, eq=False)
class Batch:
    """n rows, in which each piece of a long episode counts as an episode.

    Attributes:
        recorded: after the user's shift.
        rows: (n,) their places in the whole recording.
        is_labelled: (n,) false where the action is blank, or the shift leaves none. The nearest
            one stands in.
        is_stale: (n,) where the state or the action is not to be believed.
    """

    recorded: Demonstrations
    rows: np.ndarray
    is_labelled: np.ndarray
    is_stale: np.ndarray

    @property
    def timeline(self) -> Timeline:
        return Timeline((self.recorded.steps == 0) | (not self.recorded.sequential))


class Batches:
    """Each is a random sample of the episodes. Those with the `wanted` rows are in the first, and
    then, if labels are few, those that have any."""

    def __init__(
        self, screening: Screening, shift: int, wanted: np.ndarray, stream: np.random.Generator
    ) -> None:
        recorded = screening.judged
        self._recorded, self._is_stale, self._shift = recorded, screening.is_stale, shift
        self._is_labelled = screening.is_labelled
        firsts, lengths = recorded.first_rows, recorded.lengths
        cuts = [
            np.linspace(first, first + length, -(-length // LONGEST_PIECE), False, dtype=np.int64)
            for first, length in np.column_stack([firsts, lengths])[lengths > LONGEST_PIECE]
        ]
        self._starts = np.unique(np.concatenate([firsts, *cuts]))
        self._lengths = np.diff(self._starts, append=len(recorded))
        size = min(BATCH_ROWS, BATCH_VALUES // recorded.n_actions)
        priorities = np.zeros(len(self._starts))
        if screening.is_sparse:
            votes = recorded.annotations
            has_label = votes.has_votes if votes else self._is_labelled
            priorities += np.logical_or.reduceat(has_label, self._starts)
        priorities[np.searchsorted(self._starts, wanted, side="right") - 1] = 2
        order = np.argsort(stream.random(len(priorities)) - priorities)
        before = np.cumsum(self._lengths[order]) - self._lengths[order]
        numbers = before * -(-len(recorded) // size) // len(recorded)
        self._pieces = np.split(order, 1 + np.flatnonzero(np.diff(numbers)))

    def __len__(self) -> int:
        return len(self._pieces)

    def __getitem__(self, number: int) -> Batch:
        whole, pieces = self._recorded, np.sort(self._pieces[number])
        starts, lengths = self._starts[pieces], self._lengths[pieces]
        episodes = np.repeat(np.arange(len(pieces)), lengths)
        rows = np.arange(len(episodes)) + (starts + lengths - np.cumsum(lengths))[episodes]
        own, finals = whole.episodes[rows], dict[int, np.ndarray]()
        for piece, last in enumerate((starts + lengths - 1).tolist()):
            if last < whole.last_rows[episode := whole.episodes[last]]:
                finals |= {piece: whole.observations[last + 1]} if whole.sequential else {}
            elif episode in whole.final_observations:
                finals[piece] = whole.final_observations[episode]
        sources = (rows + self._shift).clip(whole.first_rows[own], whole.last_rows[own])
        taken = slice(None) if len(rows) == len(whole) else rows  # Frames are large.
        is_inside, votes = sources == rows + self._shift, whole.annotations
        if votes:
            votes = replace(
                votes, labels=np.where(is_inside[:, None], votes.labels[sources], NO_LABEL)
            )
        recorded = replace(
            whole,
            annotations=votes,
            demonstrators=None,
            observations=whole.observations[taken],
            actions=whole.actions[sources],
            episodes=episodes,
            terminated=whole.terminated[taken],
            truncated=whole.truncated[taken],
            timestamps=None if whole.timestamps is None else whole.timestamps[taken],
            final_observations=finals,
            rewards=None,
            source_rows=None,
            source_episodes=None,
        )
        return Batch(recorded, rows, is_inside & self._is_labelled[sources], self._is_stale[rows])


def check_width(recorded: Demonstrations) -> None:
    count = recorded.n_actions
    if recorded.is_continuous and count > MOST_CHANNELS:
        raise UsnError(
            f"there are {count:,} action channels, and an audit takes at most {MOST_CHANNELS}."
        )
    if count > MOST_ACTIONS:
        raise UsnError(
            f"there are {count:,} actions, and an audit takes at most {MOST_ACTIONS:,}. Look "
            "for a stray label, or list the actions that occur with `usn import --action-names`."
        )
