"""Fixes that are rules and not values: other units, another zero, a column in another's place.

They are applied last, so they hold whichever other fixes are made.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from usn.data.value import Demonstrations

ACTION, STATE = "action", "state"


class Conversion(NamedTuple):
    """A column becomes `gain` times the `source` column of `delay` rows later, plus `shift`, plus
    `state_gain` times the state's `state_column`. That holds from step `start` up to `stop`.

    An angle with a `turn` is unwrapped instead, to lie about `shift`.
    """

    stream: str
    column: int
    source: int
    gain: float = 1
    shift: float = 0
    delay: int = 0
    state_gain: float = 0
    state_column: int = 0
    start: int = 0
    stop: int = 2**62
    turn: float = 0


COLUMNS = {"id": "int64", "episode": "int64"} | {
    name: kind.__name__ for name, kind in Conversion.__annotations__.items()
}


def convert(states: np.ndarray, actions: np.ndarray, conversions: Iterable[Conversion]) -> None:
    """One episode's arrays, in place. All of the conversions read the values as they were."""
    streams = {STATE: states, ACTION: actions}
    before = {name: values.astype(np.float64) for name, values in streams.items()}
    for own in conversions:
        steps = np.arange(own.start, min(own.stop, len(old := before[own.stream])))
        new = own.gain * old[:, own.source].take(steps + own.delay, mode="clip") + own.shift
        new += own.state_gain * before[STATE][steps, own.state_column]
        if own.turn:
            new = np.unwrap(old[:, own.source], period=own.turn)
            new -= own.turn * np.rint((new.mean() - own.shift) / own.turn)
        streams[own.stream][steps, own.column] = new


class Converted:
    """A recording's arrays, which are copied when a conversion first changes them."""

    def __init__(self, recorded: Demonstrations, actions: np.ndarray) -> None:
        self._recorded, self.actions = recorded, actions
        self.states, self.finals = recorded.observations, dict(recorded.final_observations)

    def convert(self, episode: int, conversions: Sequence[Conversion]) -> None:
        recorded, streams = self._recorded, {own.stream for own in conversions}
        if STATE in streams and self.states is recorded.observations:
            self.states = self.states.astype(np.result_type(self.states, np.float32))
        if ACTION in streams and self.actions is recorded.actions:
            self.actions = self.actions.copy()
        rows = slice(recorded.first_rows[episode], recorded.last_rows[episode] + 1)
        final = [self.finals[episode]] if episode in self.finals else []
        states = np.vstack([self.states[rows], *final])
        convert(states, self.actions[rows], conversions)
        if STATE in streams:
            self.states[rows] = states[: len(states) - len(final)]
            self.finals |= {episode: states[-1]} if final else {}


def in_table(conversions: Iterable[tuple[int, int, Conversion]]) -> pd.DataFrame:
    """From each one's fault id and episode."""
    rows = [(number, episode, *own) for number, episode, own in conversions]
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)


def by_fault(table: pd.DataFrame) -> Iterable[tuple[int, int, list[Conversion]]]:
    """Each fault's id, episode and conversions, in the table's order."""
    for _, rows in table.groupby("id", sort=False):
        listed = list(rows[list(COLUMNS)].itertuples(index=False))
        yield int(listed[0][0]), int(listed[0][1]), [Conversion(*own[2:]) for own in listed]
