"""Several attempts saved as one episode. Between them the state jumps, or the arm comes home."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy.spatial.distance import cdist

from usn.audit.batches import BATCH_ROWS
from usn.audit.detectors.base import Screen
from usn.audit.detectors.gaps import JUMPS
from usn.audit.faults import Fault
from usn.audit.models.continuous.motion import find_jumps
from usn.audit.sampling import FEWEST_EPISODES, FEWEST_ROWS, evenly
from usn.audit.screening import Screening
from usn.audit.timeline import Timeline

LONG = 1.4  # Times the usual length.
N_PHASES, N_COMPARED = 16, 50


class Attempts(Screen):
    """A task may pass through its home, so each part must look like an ordinary episode, and more
    so than the whole does."""

    def before_fitting(self, screening: Screening) -> Iterator[Fault]:
        judged = screening.judged
        self._usual = usual = int(np.median(judged.lengths))
        is_long = judged.lengths > LONG * usual
        ordinary = evenly(np.flatnonzero(~is_long), N_COMPARED)
        if not screening.is_of_a_robot or usual < FEWEST_ROWS or len(ordinary) < FEWEST_EPISODES:
            return
        long = np.flatnonzero(is_long)
        batches = np.cumsum(judged.lengths[long]) // BATCH_ROWS
        for batch in np.unique(batches):
            yield from self._in_batch(screening, ordinary, long[batches == batch])

    def _in_batch(
        self, screening: Screening, ordinary: np.ndarray, long: np.ndarray
    ) -> Iterator[Fault]:
        judged = screening.judged
        rows = np.hstack([np.arange(*screening.span_of(own)) for own in (*ordinary, *long)])
        states = judged.observations[rows].astype(np.float32)
        self._states = states / (states.std(axis=0) + 1e-12)
        timeline = Timeline(np.diff(judged.episodes[rows], prepend=-1) != 0)
        starts, stops = timeline.starts[: len(ordinary)], timeline.stops[: len(ordinary)]
        self._known = self._courses(starts, stops)
        self._homes = self._states[np.minimum(starts + 1, stops - 1)]
        typical = np.median(np.sort(cdist(self._known, self._known, "cityblock"))[:, 1])
        runs = timeline.cut_after(is_reset := find_jumps(self._states, timeline)[1])
        for row in rows[is_reset].tolist():
            if not screening.is_stale[row : row + 2].any():
                screening.is_stale[row] = True  # So the model does not report it again.
                yield Fault("reset", JUMPS, span=(row, row + 1))
        for start, stop in zip(runs.starts.tolist(), runs.stops.tolist(), strict=True):
            if len(bounds := self._bounds(start, stop)) == 2:
                continue
            parts = np.mean([self._unlikeness(*own) for own in pairwise(bounds)])
            if parts < min(2 * typical, 0.8 * self._unlikeness(start, stop)[0]):
                for row in rows[bounds[1:-1]].tolist():
                    message = "the robot is back where episodes start, and makes another attempt"
                    yield Fault("reset", message, span=(row - 1, row))

    def _bounds(self, start: int, stop: int) -> list[int]:
        """The likeliest start of each attempt, and then the stop."""
        bounds, usual = [start], self._usual
        while stop - bounds[-1] > LONG * usual:
            last = min(bounds[-1] + 2 * usual, stop - usual // 2)
            rows = evenly(np.arange(bounds[-1] + usual // 2, last), 2 * N_COMPARED)
            from_home = N_PHASES * cdist(self._states[rows], self._homes, "cityblock").min(axis=1)
            bounds.append(int(rows[(self._unlikeness(bounds[-1], rows) + from_home).argmin()]))
        return [*bounds, stop]

    def _unlikeness(self, start: int, stops: np.ndarray | int) -> np.ndarray:
        return cdist(self._courses(start, stops), self._known, "cityblock").min(axis=1)

    def _courses(self, starts: np.ndarray | int, stops: np.ndarray | int) -> np.ndarray:
        rows = np.linspace(starts, np.atleast_1d(stops) - 1, N_PHASES + 1, dtype=int)[1:]
        return self._states[rows.T].reshape(rows.shape[1], -1)
