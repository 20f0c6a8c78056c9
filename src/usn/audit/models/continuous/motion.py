"""How the states move around each row: all that the regression is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from usn.audit.batches import Batch
from usn.audit.models.continuous.angles import Angles
from usn.audit.models.resets import lead_to_a_start
from usn.audit.sampling import evenly
from usn.audit.timeline import Timeline

# A step this many times the steps beside it is a jump, and no window reaches across it.
JUMP_FROM = 5.0
FAST = 0.99  # The quantile of a column's steps.


@dataclass(frozen=True, eq=False)
class Motion:
    """M states: each row's, and after an episode its final one where that is known.

    Attributes:
        states: (M, S), with angles unwrapped.
        durations: (N,) until the next row, in usual steps of the clock.
        timeline: of the M states. A jump starts a new run.
        of_rows: (N,) where each row's own state stands.
        is_reset: (N,) whether the next row starts another episode.
    """

    states: np.ndarray
    durations: np.ndarray
    timeline: Timeline
    of_rows: np.ndarray
    is_reset: np.ndarray

    @classmethod
    def of(cls, batch: Batch, columns: np.ndarray, angles: Angles, period: float) -> Self:
        recorded = batch.recorded
        states = np.asarray(recorded.states, np.float32)
        ended = sorted(recorded.final_observations)
        places = recorded.last_rows[ended] + 1
        finals = np.reshape([recorded.final_observations[e] for e in ended], (-1, states.shape[1]))
        states = np.insert(states, places, finals, axis=0)
        timeline = Timeline(np.insert(recorded.steps == 0, places, False))
        of_rows = np.flatnonzero(np.insert(np.ones(len(recorded), bool), places, False))
        states, durations = angles.unwrap(states, timeline)[:, columns], np.ones(len(recorded))
        if period and recorded.timestamps is not None:
            steps = np.diff(recorded.timestamps, append=np.nan) / period
            steps[recorded.last_rows] = 1
            durations = np.where(steps > 0, steps, 1)
        is_jump, is_reset = find_jumps(states, timeline)
        is_stale = np.insert(batch.is_stale, places, False)
        is_cut = is_stale | timeline.later(is_stale, 1, False)
        is_reset = (is_reset & ~is_cut)[of_rows]
        return cls(states, durations, timeline.cut_after(is_jump | is_cut), of_rows, is_reset)

    @cached_property
    def rows_before(self) -> np.ndarray:
        """(N,) how many earlier states a row's run has."""
        return self.of_rows - self.timeline.starts[self.timeline.runs[self.of_rows]]

    @cached_property
    def rows_after(self) -> np.ndarray:
        return self.timeline.stops[self.timeline.runs[self.of_rows]] - 1 - self.of_rows

    def later(self, rows: np.ndarray, by: int, column: int | slice = slice(None)) -> np.ndarray:
        """(n, S) the states so many rows later, or the nearest in the run."""
        return self.states[self._places(rows, by), column]

    def window(self, rows: np.ndarray, offsets: Sequence[int]) -> np.ndarray:
        """(n, 3 + len(offsets), S): the state, its change up to each offset, and its speed before
        and after. A command may be a speed or an increment, which differ if the clock is uneven."""
        features = np.empty((len(rows), 3 + len(offsets), self.states.shape[1]), np.float32)
        features[:, 0] = here = self.states[self.of_rows[rows]]
        for slot, offset in enumerate([-1, 1, *offsets], start=1):
            np.subtract(self.states[self._places(rows, offset)], here, out=features[:, slot])
        features[:, 1:3] /= self.durations[rows[:, None] + [-1, 0], None].clip(min=0.5)
        return features

    def _places(self, rows: np.ndarray, by: int) -> np.ndarray:
        return self.of_rows[rows] + np.clip(by, -self.rows_before[rows], self.rows_after[rows])


def find_jumps(states: np.ndarray, timeline: Timeline) -> tuple[np.ndarray, np.ndarray]:
    """(M,) where a column jumps, as at an impact or a stale reading; and which are resets."""
    steps = np.abs(timeline.later(states, 1, states) - states)
    nearby = np.maximum(np.roll(steps, 1, axis=0), np.roll(steps, -1, axis=0))
    fast = np.quantile(evenly(np.minimum(steps, nearby)), FAST, axis=0)
    jumps = (steps > np.maximum(JUMP_FROM * nearby, 2 * fast))[:, fast > 0]
    jumps = jumps[:, jumps.mean(axis=0) < 1 - FAST]
    is_reset = 3 * jumps.sum(axis=1) > jumps.shape[1]
    if is_reset.any():
        standardised, rows = states / (states.std(axis=0) + 1e-12), np.flatnonzero(is_reset)
        before, after = (
            np.abs(rows - own[timeline.runs[rows]]) for own in (timeline.starts, timeline.stops)
        )
        # Another day's attempts start in another pose, but each is as long as an episode.
        usual = np.median(timeline.stops - timeline.starts)
        parts_two = (np.minimum(before, after) > usual / 2) & (before + after > 2 * usual)
        is_reset[rows] = parts_two | lead_to_a_start(standardised, rows, timeline.starts)
    return jumps.any(axis=1), is_reset
