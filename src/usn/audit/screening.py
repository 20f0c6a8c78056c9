"""A recording as the checks that come before any model leave it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from usn.audit.faults import Fault
from usn.data.value import Demonstrations
from usn.formats.interpret.missing import with_stand_ins
from usn.repair.conversions import ACTION, Conversion, Converted
from usn.spaces.comparing import are_blank


class Screening:
    """Each check undoes what it finds, or sets it aside, so that it cannot mislead the next.

    Attributes:
        recorded: as the file has it, but a neighbour's action stands in for each blank one.
        is_labelled: (N,) false for those rows.
        is_sparse: most steps have no action, so that the stand-ins would mislead any check.
        judged: in one convention, and with its states' columns in their places.
        is_stale: (N,) the rows whose state or action is a stand-in or an old reading.
        wraps: the stream and column of each angle that wraps round.
    """

    def __init__(self, recorded: Demonstrations) -> None:
        self.recorded = self.judged = _with_stand_ins(recorded)
        self.is_labelled = recorded.is_labelled
        self.is_sparse = self.is_labelled.mean() < 1 / 2
        self.is_stale = ~self.is_labelled & recorded.is_continuous
        self.wraps = set[tuple[str, int]]()
        self._undone = defaultdict[int, list[Sequence[Conversion]]](list)

    @property
    def is_of_a_robot(self) -> bool:
        """Whether it has what the checks of single columns need."""
        recorded = self.recorded
        is_plain = recorded.observations.ndim == 2 and not recorded.observation_space.is_image
        return is_plain and recorded.is_continuous and recorded.sequential and not self.is_sparse

    def span_of(self, episode: int) -> tuple[int, int]:
        return int(self.recorded.first_rows[episode]), int(self.recorded.last_rows[episode]) + 1

    def undo(self, faults: Iterable[Fault]) -> None:
        """Make their conversions in what is judged."""
        new = Converted(self.judged, self.judged.actions)
        for fault in faults:
            if fault.span and fault.conversions:
                new.convert(episode := int(self.judged.episodes[fault.span[0]]), fault.conversions)
                self._undone[episode].append(fault.conversions)
        self.judged = replace(
            self.judged, observations=new.states, actions=new.actions, final_observations=new.finals
        )

    def restate(self, fault: Fault) -> None:
        """Put a fix of the judged actions into the terms of each row's own episode."""
        if not self._undone or fault.channels is None:
            return
        rows, channels, recorded = fault.rows, fault.channels.copy(), self.recorded
        episodes, steps = recorded.episodes[rows], recorded.steps_at(rows)
        changes = fault.actions.astype(np.float64) - self.judged.actions[rows, channels]
        for episode in self._undone.keys() & set(np.unique(episodes).tolist()):
            at = np.flatnonzero(episodes == episode)
            for conversions in reversed(self._undone[episode]):
                judged = channels[at]
                for own in (own for own in conversions if own.stream == ACTION):
                    cells = at[
                        (judged == own.column) & (own.start <= steps[at]) & (steps[at] < own.stop)
                    ]
                    changes[cells], channels[cells] = changes[cells] / own.gain, own.source
            fault.actions[at] = recorded.actions[rows[at], channels[at]] + changes[at]
        fault.channels = channels


def _with_stand_ins(recorded: Demonstrations) -> Demonstrations:
    if not recorded.has_blanks:
        return recorded
    actions = recorded.actions
    values = np.where(are_blank(actions), np.float32("nan"), actions).reshape(len(actions), -1)
    values = np.nan_to_num(with_stand_ins(values, recorded.episodes)[0], copy=False)
    return replace(
        recorded, actions=values.reshape(actions.shape).astype(actions.dtype, copy=False)
    )
