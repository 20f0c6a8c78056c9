"""How the states move around each row: all that the regression is given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from usn.audit.continuous.angles import find_periods, unwrap
from usn.audit.timeline import Timeline
from usn.data.value import Demonstrations

# A step this many times the usual fast one is a reset, and no window reaches across it.
RESET_FROM = 8.0
JOLT_FROM = 8.0
LEAP_FROM = 4.0
GAP_FROM = 1.5  # In usual steps of the clock.


@dataclass(frozen=True, eq=False)
class Motion:
    """M states: each row's, and after an episode its final one where that is known.

    Attributes:
        states: (M, S), with angles unwrapped.
        times: (M,) in usual steps, or None if the clock is regular.
        timeline: of the M states. A jump in any column starts a new run.
        of_rows: (N,) where each row's own state stands.
        resets: the rows after which many columns jump.
        is_per_second: whether changes are divided by the time that they took.
    """

    states: np.ndarray
    times: np.ndarray | None
    timeline: Timeline
    of_rows: np.ndarray
    resets: np.ndarray
    is_per_second: bool = False

    @classmethod
    def of(cls, recorded: Demonstrations, columns: np.ndarray) -> Self:
        states = np.asarray(recorded.states, np.float32)
        ended = sorted(recorded.final_observations)
        places = recorded.last_rows[ended] + 1
        finals = np.reshape([recorded.final_observations[e] for e in ended], (-1, states.shape[1]))
        states = np.insert(states[:, columns], places, finals[:, columns], axis=0)
        timeline = Timeline(np.insert(recorded.steps == 0, places, False))
        of_rows = np.flatnonzero(np.insert(np.ones(len(recorded), bool), places, False))
        states = unwrap(states, find_periods(states, timeline), timeline)
        steps = _clock_steps(recorded)
        times = None if steps is None else np.cumsum(np.insert(steps, places, 1))
        is_reset, is_leap = _find_jumps(states, timeline)
        resets = np.flatnonzero(is_reset[of_rows])
        return cls(states, times, timeline.cut_after(is_reset | is_leap), of_rows, resets)

    def timed_for(self, actions: np.ndarray) -> Self:
        """Per second if that fits the (N, C) actions better, as speeds do and increments do not."""
        rows, size = np.arange(0, len(actions), 1 + len(actions) // 20_000), self.states.shape[1]
        if self.times is None or not size:
            return self

        def fit(motion: Self) -> float:
            changes = motion.window(rows, [1])[:, size:]
            norms = np.outer(np.linalg.norm(actions[rows], axis=0), np.linalg.norm(changes, axis=0))
            return float((np.abs(actions[rows].T @ changes) / (norms + 1e-30)).max(axis=1).sum())

        return max(self, replace(self, is_per_second=True), key=fit)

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
        """(n, S + S * len(offsets)): the state, and its change up to each offset."""
        here, size = self.of_rows[rows], self.states.shape[1]
        features = np.empty((len(rows), 1 + len(offsets), size), np.float32)
        features[:, 0] = self.states[here]
        for slot, offset in enumerate(offsets, start=1):
            there = self._places(rows, offset)
            features[:, slot] = self.states[there] - features[:, 0]
            if self.times is not None and self.is_per_second:
                elapsed = np.maximum(np.abs(self.times[there] - self.times[here]), 0.5)
                features[:, slot] *= (np.abs(there - here) / elapsed)[:, None]
        return features.reshape(len(rows), -1)

    @cached_property
    def is_jolt(self) -> np.ndarray:
        """(N,) where rows were lost: the clock skips, or most columns take an odd step."""
        timeline = self.timeline
        steps = timeline.later(self.states, 1, self.states) - self.states
        before, after = (timeline.later(steps, by, steps) for by in (-1, 1))
        oddness = np.abs(2 * steps - before - after)
        usual = np.quantile(oddness[:: 1 + len(steps) // 20_000], 0.7, axis=0)
        # One lost row doubles a step.
        is_odd = oddness > np.maximum(JOLT_FROM * usual, 0.6 * (np.abs(before) + np.abs(after)))
        votes = is_odd[:, usual > 0]
        is_jolt = 2 * votes.sum(axis=1) > votes.shape[1]
        if self.times is not None:
            is_jolt[:-1] |= np.diff(self.times) > GAP_FROM
        return is_jolt[self.of_rows]

    def _places(self, rows: np.ndarray, by: int) -> np.ndarray:
        return self.of_rows[rows] + np.clip(by, -self.rows_before[rows], self.rows_after[rows])


def usual_step(recorded: Demonstrations) -> float:
    """In seconds, or 0 if there is no clock."""
    if recorded.timestamps is None or len(recorded) == recorded.n_episodes:
        return 0
    steps = np.diff(recorded.timestamps)[np.diff(recorded.episodes) == 0]
    return max(float(np.median(np.nan_to_num(steps))), 0)


def _clock_steps(recorded: Demonstrations) -> np.ndarray | None:
    """(N,) the time since the row before, in usual steps."""
    if recorded.timestamps is None or not (usual := usual_step(recorded)):
        return None
    steps, is_inner = np.diff(recorded.timestamps, prepend=0), recorded.steps > 0
    steps = np.where(is_inner & (steps > 0), steps / usual, 1)
    return None if np.abs(steps - 1).max() < 0.05 else steps


def _find_jumps(states: np.ndarray, timeline: Timeline) -> tuple[np.ndarray, np.ndarray]:
    """(M,) where many columns jump, and where one does, as at an impact or a stale reading."""
    steps = np.abs(timeline.later(states, 1, states) - states)
    nearby = np.maximum(np.roll(steps, 1, axis=0), np.roll(steps, -1, axis=0))
    sample = slice(None, None, 1 + len(steps) // 20_000)
    fast, fastest = np.quantile(np.minimum(steps, nearby)[sample], [0.99, 0.999], axis=0)
    votes = (steps > RESET_FROM * fast)[:, fast > 0]
    leaps = ((steps > fastest) & (steps > LEAP_FROM * nearby))[:, fastest > 0]
    is_rare = leaps.mean(axis=0) < 0.01
    return 3 * votes.sum(axis=1) > votes.shape[1], leaps[:, is_rare].any(axis=1)
