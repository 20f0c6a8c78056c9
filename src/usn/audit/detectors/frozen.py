"""Readings that stay as they were, to the last digit, while the robot moves on."""

from collections.abc import Iterator, Sequence

import numpy as np

from usn.audit.detectors.base import Screen
from usn.audit.episode import LONGEST_LAG
from usn.audit.faults import Fault, count_of
from usn.audit.models.continuous.motion import FAST, JUMP_FROM
from usn.audit.sampling import evenly
from usn.audit.screening import Screening
from usn.audit.timeline import spans_of
from usn.repair.conversions import STATE

SHORTEST = 8  # In rows. A slow sensor repeats itself for fewer.


class Frozen(Screen):
    """A joint at rest or at its limit repeats its reading too, but moves off gently. A frozen one
    catches up in a jump, or else stops dead with all the others while the commands go on."""

    def before_fitting(self, screening: Screening) -> Iterator[Fault]:
        recorded = screening.recorded
        rows = evenly(np.flatnonzero(recorded.episodes[2:] == recorded.episodes[:-2]))
        if not screening.is_of_a_robot or len(rows) < SHORTEST:
            return
        states = [recorded.observations[rows + by].astype(float) for by in range(3)]
        steps, next_steps = np.abs(np.diff(states, axis=0))
        # A flag, a goal or a counter leaps from one value to the next by nature.
        columns = np.flatnonzero(2 * (steps * next_steps > 0).sum(axis=0) > (steps > 0).sum(axis=0))
        if not len(columns):
            return
        moving = np.where(steps > 0, steps, np.nan)[:, columns]
        self._usual, self._fast = np.nanquantile(moving, [1 / 2, FAST], axis=0)
        self._spread = recorded.actions[rows].std(axis=0)
        names = recorded.observation_space.feature_names
        for episode in np.flatnonzero(recorded.lengths > SHORTEST).tolist():
            first, last = screening.span_of(episode)
            own = recorded.observations[first:last, columns], recorded.actions[first:last]
            for start, stop, place in self._holds(*own):
                span = first + start, first + stop
                if not screening.is_stale[slice(*span)].any():
                    screening.is_stale[slice(*span)] = True
                    yield _fault(span, None if place is None else int(columns[place]), names)

    def _holds(
        self, states: np.ndarray, actions: np.ndarray
    ) -> Iterator[tuple[int, int, int | None]]:
        """The start and stop of the stale rows, and their column, or None for all of them."""
        steps = np.abs(np.diff(states.astype(float), axis=0, append=[states[-1], states[-1]]))
        is_jump = steps[:-1] > np.maximum(JUMP_FROM * steps[1:], self._fast)
        for start, stop in spans_of(steps[: len(states) - 1].max(axis=1) == 0):
            if stop - start < SHORTEST:
                continue
            is_abrupt = start > 0 and _several(steps[start - 1] >= self._usual / 2)
            goes_on = np.ptp(actions[start:stop], axis=0) > self._spread / 2
            catches_up = _several(is_jump[stop]) or (goes_on.any() and is_jump[stop].any())
            if catches_up or (is_abrupt and _several(goes_on) and stop == len(states) - 1):
                yield start + 1, stop + 1, None
        for stop, column in np.argwhere(is_jump).tolist():
            if stop >= SHORTEST and not steps[stop - SHORTEST : stop, column].any():
                start = int(np.flatnonzero(np.append(True, steps[:stop, column]))[-1])
                # An object that is knocked jumps too. A joint's command was there long before.
                before, after = states[stop : stop + 2, column]
                near = abs(after - before) / 2
                was_there = np.abs(actions[max(start - LONGEST_LAG, 0) : start + 1] - before) < near
                is_there = np.abs(actions[stop - SHORTEST // 2] - after) < near
                if (was_there.any(axis=0) & is_there).any():
                    yield start + 1, stop + 1, column


def _several(is_marked: np.ndarray) -> bool:
    return is_marked.sum() >= min(len(is_marked), 2)


def _fault(span: tuple[int, int], column: int | None, names: Sequence[str]) -> Fault:
    what, rows = (
        "the state" if column is None else f"the state's {names[column]!r}",
        span[1] - span[0],
    )
    message = f"{what} is frozen for {count_of(rows, 'row')}, while the robot moves on"
    return Fault("stuck", message, 1, span, column, rows, stream=STATE, damage=rows)
