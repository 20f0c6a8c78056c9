"""One episode as a detector sees it, and what a detector answers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from usn.audit.continuous.recording import Recording
from usn.audit.faults import Kind

# The model is not sure of a row with a wider spread.
SURE_SPREAD = 0.5
NEVER = np.inf
SHORTEST_STALL, CHANGING_FROM = 8, 0.15


@dataclass(frozen=True, eq=False)
class Trace:
    """n rows of C standardised channels, from the recording's row `start`.

    Attributes:
        weights: (n, C) one over the spread, and 0 where a value cannot be judged.
        is_sure: (C,) whether the model may fill the channel in.
        levels: by channel, the usual values of a switch, of which nothing else is known.
    """

    recording: Recording
    start: int
    actions: np.ndarray
    predicted: np.ndarray
    weights: np.ndarray
    is_sure: np.ndarray
    levels: dict[int, np.ndarray]

    def __len__(self) -> int:
        return len(self.actions)

    @cached_property
    def residuals(self) -> np.ndarray:
        return self.actions - self.predicted

    @cached_property
    def is_switch(self) -> np.ndarray:
        return np.isin(np.arange(len(self.is_sure)), list(self.levels))

    @cached_property
    def timed_weights(self) -> np.ndarray:
        """For the tests that ask when a value was commanded."""
        return self.weights * ~self.is_switch

    @cached_property
    def errors(self) -> np.ndarray:
        """(n, C) distances from the prediction, or from a switch's nearest usual value."""
        errors = np.abs(self.residuals)
        for channel, levels in self.levels.items():
            errors[:, channel] = np.abs(self.actions[:, [channel]] - levels).min(axis=1)
        return errors

    @cached_property
    def misfit(self) -> np.ndarray:
        """(n, C) errors in spreads. Their sum is a Laplace log-likelihood, in nats."""
        return self.errors * self.weights

    @cached_property
    def is_free(self) -> np.ndarray:
        """(n, C) False where the state stands still under a changing command, as against a wall.

        Such rows say nothing of a calibration or a lag.
        """
        is_free = np.ones(self.actions.shape, bool)
        is_still = self.recording.is_still[self.start : self.start + len(self)]
        for channel in np.flatnonzero(is_still.sum(axis=0) >= SHORTEST_STALL):
            edges = np.flatnonzero(np.diff(is_still[:, channel], prepend=False, append=False))
            spans = edges.reshape(-1, 2)
            for start, stop in spans[np.diff(spans)[:, 0] >= SHORTEST_STALL]:
                ordered, quarter = np.sort(self.actions[start:stop, channel]), (stop - start) // 4
                is_free[start:stop, channel] = (
                    ordered[-1 - quarter] - ordered[quarter] < CHANGING_FROM
                )
        return is_free

    @cached_property
    def strangeness(self) -> float:
        """At least 1. Where most channels fit badly, the states are new to the model."""
        misfits = self.misfit.mean(axis=0)[self.timed_weights.any(axis=0)]
        return max(float(np.quantile(misfits, 0.6)), 1) if len(misfits) > 4 else 1

    def filled(self, is_lost: np.ndarray, actions: np.ndarray | None = None) -> np.ndarray:
        """The actions with the (n, C) lost values from the model, joined to those on either side.

        Where the model is not sure, a line between those values stands in.
        """
        actions, rows = (self.actions if actions is None else actions).copy(), np.arange(len(self))
        for channel in np.flatnonzero(is_lost.any(axis=0)):
            lost, own, predicted = (
                is_lost[:, channel],
                actions[:, channel],
                self.predicted[:, channel],
            )
            if lost.all():
                own[:] = predicted
                continue
            # Clipped, in case a neighbour is wrong as well.
            bound = 3 / np.maximum(self.weights[:, channel], 1)
            errors = (own - predicted).clip(-bound, bound)
            modelled = predicted + np.interp(rows, rows[~lost], errors[~lost])
            is_sure = self.is_sure[channel] & (self.weights[:, channel] * SURE_SPREAD >= 1)
            own[lost] = np.where(is_sure, modelled, np.interp(rows, rows[~lost], own[~lost]))[lost]
        return actions


@dataclass(frozen=True, eq=False)
class Fix:
    """A fault in a trace.

    Attributes:
        actions: (n, C) the trace without it.
        span: its rows in the trace, or None for all.
        applied_from: the strength from which it is applied unasked. 1 just clears the bar.
    """

    kind: Kind
    message: str
    actions: np.ndarray
    channel: int | None = None
    size: float | None = None
    span: tuple[int, int] | None = None
    applied_from: float = 1


@dataclass(frozen=True)
class Bar:
    """The evidence that a fault needs: `least`, plus a multiple of what sound episodes show.

    That is the `quantile` of their evidence. It stops at `most`, since the fault may be in all.
    """

    least: float
    multiple: float
    most: float = np.inf
    quantile: float = 0.85


@dataclass(frozen=True, eq=False)
class Scan:
    """One test of a trace: of each channel, or of all together, and then its arrays have one entry.

    Attributes:
        evidence: what is held against the bar.
        nats: how much misfit the fix removes, less its cost. Rival explanations compete on this.
        fix: works out the fix for an entry.
    """

    name: str
    bar: Bar
    evidence: np.ndarray
    nats: np.ndarray
    fix: Callable[[int], Fix]


def is_one_channel(is_lost: np.ndarray) -> bool:
    """Whether (n, C) values are mostly alone in their rows. So is a gripper's in a grasp."""
    by_row = is_lost.sum(axis=1)
    return is_lost.shape[1] > 1 and 2 * (by_row == 1).sum() >= (by_row > 0).sum()


def decisive(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """The misfit that a fix removes, discounted by the share that it leaves."""
    return np.square(np.maximum(before - after, 0)) / np.maximum(before, 1e-9)


def best_spans(gains: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each column of (n, C) gains: the greatest sum over a span, its start and its stop."""
    totals = np.cumsum(np.pad(gains, [(1, 0), (0, 0)]), axis=0)
    rises = totals - np.minimum.accumulate(totals)
    stops = rises.argmax(axis=0)
    starts = np.where(np.arange(len(totals))[:, None] <= stops, totals, np.inf).argmin(axis=0)
    return rises.max(axis=0), starts, stops
