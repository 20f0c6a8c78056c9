"""What the model of continuous actions makes of one episode, and whether a fix is safe."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from usn.audit.episode import FRAGILE, OUT_OF_RANGE, PHYSICS, Evidence, Hypothesis
from usn.audit.models.continuous.channels import Channels, nearest_level

# At the scale of the robot: the least change that matters, and how far a fix may leave the range.
SMALLEST_CHANGE = 0.2
# In spreads. Of the error beyond that, a fix may leave this share.
USUAL_MISFIT, MOST_LEFT = 2.0, 0.25

UNLIKE_THE_REST = "with the fix, the episode would still not look like the others"


@dataclass(frozen=True, eq=False)
class ChannelEvidence(Evidence):
    """n steps of C channels, with Laplace errors.

    Attributes:
        weights: (n, C) one over the spread, and 0 where a value cannot be judged.
        states: (n, S) those that the model reads.
        is_moving: (n, C) whether the state column that follows a channel moves in answer.
        is_reset: (n,) whether the next row starts another episode.
        other_guesses: gives the guess of each of the model's members.
    """

    actions: np.ndarray
    guess: np.ndarray
    weights: np.ndarray
    states: np.ndarray
    is_moving: np.ndarray
    is_reset: np.ndarray
    channels: Channels
    other_guesses: Callable[[], Iterable[np.ndarray]] = tuple

    def misfits(self, actions: np.ndarray) -> np.ndarray:
        """(..., n, C) distances from the guess, or from a switch's nearest level, in spreads."""
        errors = np.abs(actions - self.guess)
        for channel, levels in self.channels.levels.items():
            errors[..., channel] = np.abs(actions[..., channel, None] - levels).min(axis=-1)
        return errors * self.weights

    def log_probabilities(self, actions: np.ndarray) -> np.ndarray:
        return -self.misfits(actions)

    def filled(self, actions: np.ndarray, is_lost: np.ndarray) -> np.ndarray:
        """The guess is joined to the values on either side. Where it is not sure, a line does."""
        filled, rows = actions.copy(), np.arange(len(actions))
        for channel in np.flatnonzero(is_lost.any(axis=0) & ~is_lost.all(axis=0)).tolist():
            lost, own, weights = is_lost[:, channel], actions[:, channel], self.weights[:, channel]
            guess = self.guess[:, channel] + np.median((own - self.guess[:, channel])[~lost])
            # Clipped, in case a neighbour is wrong as well.
            excess = np.maximum(np.abs(own - guess) * weights / 3, 1)
            errors = (weights > 0) * (own - guess) / excess
            values = np.where(
                self.channels.is_sure[channel] & (weights > 0),
                guess + np.interp(rows, rows[~lost], errors[~lost]),
                np.interp(rows, rows[~lost], own[~lost]),
            ).clip(self.channels.low[channel], self.channels.high[channel])
            if channel in self.channels.levels:
                values = nearest_level(values, self.channels.levels[channel])
            filled[lost, channel] = values[lost]
        return np.where(is_lost.all(axis=0), self.guess, filled).astype(actions.dtype)

    def without(self, cells: np.ndarray) -> Self:
        return replace(self, weights=self.weights * ~cells)

    def as_stored(self, actions: np.ndarray) -> np.ndarray:
        return self.channels.angles.wrap(actions) if self.channels.angles else actions

    def against_inventing(self, is_lost: np.ndarray, is_of_all: bool = False) -> str:
        """Why these (n, C) values should not be filled in unasked, or ""."""
        by_row = is_lost.sum(axis=1)[is_lost.any(axis=1)]
        is_of_one_joint = not is_of_all and np.median(by_row) < min(self.channels.is_sure.sum(), 2)
        if len(by_row) <= 2 or is_of_one_joint:
            return "a jolt, or one joint that is held, would look the same"
        if 2 * (is_lost & ~self.channels.is_sure).sum() > is_lost.sum():
            return "the model is not sure enough of the channel to fill it in"
        return ""

    def matters(self, before: np.ndarray, fix: np.ndarray) -> bool:
        """A load holds a joint that stands still further from its command than one that works."""
        works = self._travels | (np.ptp(before, axis=0) > self.channels.scale)
        least = np.where(works, SMALLEST_CHANGE, 1) * self.channels.scale
        changes = (np.abs(fix - before) / least).max(axis=1).astype(np.float64)
        # A few large changes count for as much as many small ones.
        return bool(np.sum(changes**4) > np.count_nonzero(changes))

    @property
    def _travels(self) -> np.ndarray:
        is_switch = np.isin(np.arange(self.guess.shape[1]), list(self.channels.levels))
        return is_switch | (np.ptp(self.guess, axis=0) > self.channels.scale / 2)

    def objection(self, before: np.ndarray, hypothesis: Hypothesis) -> str:
        """The first condition of a safe fix that fails. `matters` and `blame` test the others."""
        fix, kind, channels = np.asarray(hypothesis.fix), hypothesis.kind, self.channels
        cells = fix != before
        is_changed = cells.any(axis=0)
        # Physics can hold a joint still, but cannot make it move otherwise than it is told.
        is_free = cells & ((self.is_moving & self._travels) | (kind in ("swapped", "scattered")))

        def excess(evidence: Self, actions: np.ndarray) -> float:
            return np.maximum(evidence.misfits(actions)[is_free] - USUAL_MISFIT, 0).sum()

        def helps(evidence: Self) -> bool:
            return excess(evidence, fix) < MOST_LEFT * excess(evidence, before)

        is_held_back = kind in ("offset", "gain") and self._goes_one_way(is_free)[is_changed].any()
        if is_held_back or not excess(self, before):
            return PHYSICS
        if not helps(self) or np.median(self.misfits(fix)[is_free]) > 2 * USUAL_MISFIT:
            return UNLIKE_THE_REST
        if kind != "lag" and self._is_out_of_range(fix)[cells].any():
            return OUT_OF_RANGE
        members = (replace(self, guess=guess) for guess in self.other_guesses())
        if not channels.is_known[is_changed].any() or not all(map(helps, members)):
            return FRAGILE
        return ""

    def _goes_one_way(self, is_free: np.ndarray) -> np.ndarray:
        """(C,) bool. Friction holds a joint back, and so in one direction looks like an offset."""
        steps = np.diff(self.guess, axis=0) * is_free[1:]
        both_ways = np.minimum(steps.clip(min=0).sum(axis=0), -steps.clip(max=0).sum(axis=0))
        return self.channels.is_matched & (both_ways < 2 * SMALLEST_CHANGE * self.channels.scale)

    def _is_out_of_range(self, fix: np.ndarray) -> np.ndarray:
        low, high = self.channels.low, self.channels.high
        margin = (high - low) * SMALLEST_CHANGE / 2
        is_outside = (fix < low - margin) | (fix > high + margin)
        # This episode may be the one that went furthest, but then its states say so.
        return is_outside & (np.abs(fix - self.guess) > margin) & (self.weights > 0)

    def blame(self, before: np.ndarray, hypothesis: Hypothesis) -> float:
        if self.channels.habits is None or hypothesis.kind in ("lag", "stuck", "scattered"):
            return np.inf
        fix = np.asarray(hypothesis.fix)
        channels = np.flatnonzero((fix != before).any(axis=0))
        old, new = (self.channels.habits.distance(own, channels) for own in (before, fix))
        if hypothesis.kind == "swapped" and self.channels.followers:
            columns, habits = self.channels.followers
            if (columns[channels] >= 0).all():  # The state's columns may have traded places.
                states = self.states[:, columns]
                new *= habits.distance(states, channels)
                states[:, channels] = states[:, channels[::-1]]
                old *= habits.distance(states, channels)
        if hypothesis.span:  # Where an offset starts, the stream that has it leaps.
            leaps = (
                np.abs(np.diff(own[:, channels], axis=0)).max() + 1e-12 for own in (before, fix)
            )
            old, new = np.multiply([old, new], [*leaps])
        # A reading is as likely to have another zero as a position command is. For anything else
        # to be the sensor's doing, the robot would have had to work with it, or the state to drift.
        is_even = hypothesis.kind == "offset" and self.channels.is_matched[channels].all()
        return float(np.log(old / new)) + (0 if is_even else 1 / 2)
