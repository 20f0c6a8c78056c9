"""Which state column each channel drives, and how many rows later."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from usn.audit.continuous.motion import Motion
from usn.audit.timeline import Timeline

LAGS = range(-8, 41)
# Changes over a few rows are compared, since levels drift together and single steps are noisy.
STRIDE = 4
WEAKEST, DIRECT_FROM = 0.4, 0.9
# In standard deviations of the channel.
TWIN_WITHIN, AT_REST_WITHIN = 0.25, 0.02
SAMPLE_ROWS = 12_000

Relation = Literal["position", "rate"]


@dataclass(frozen=True)
class Coupling:
    """A channel and the state column that follows it best.

    Attributes:
        relation: whether the column itself follows the channel, or its change.
        lag: after how many rows. The next row is 1.
    """

    column: int
    relation: Relation
    lag: int
    correlation: float


def find_couplings(
    motion: Motion, actions: np.ndarray, timeline: Timeline, stream: np.random.Generator
) -> tuple[list[Coupling | None], np.ndarray]:
    """Each channel's, if it has one; and (S,) each column's best correlation with any channel."""
    rows = np.flatnonzero(timeline.reaches(STRIDE))
    if len(rows) < 2 or not motion.states.size:
        return [None] * actions.shape[1], np.zeros(motion.states.shape[1])
    rows = np.sort(stream.permutation(rows)[:SAMPLE_ROWS])
    commands = _unit_length(actions[rows + STRIDE] - actions[rows])

    def change(lag: int) -> np.ndarray:
        return motion.later(rows, lag + STRIDE) - motion.later(rows, lag)

    by_lag, before = [], change(LAGS[0] - 1)
    for lag in LAGS:
        now = change(lag)
        by_lag.append([commands.T @ _unit_length(now), commands.T @ _unit_length(now - before)])
        before = now
    strengths = np.abs(by_lag).transpose(2, 0, 1, 3)  # (channel, lag, relation, column)

    def best(own: np.ndarray, direct: np.ndarray) -> Coupling | None:
        lag, is_rate, column = np.unravel_index(own.argmax(), own.shape)
        is_plain = is_rate and column == direct.argmax() and own.max() > DIRECT_FROM
        if direct.max() > max(DIRECT_FROM, own.max()) and not is_plain:
            return Coupling(int(direct.argmax()), "rate", 1, float(direct.max()))
        relation: Relation = "rate" if is_rate else "position"
        found = Coupling(int(column), relation, LAGS[lag], float(own.max()))
        return found if found.correlation >= WEAKEST else None

    return list(map(best, strengths, _direct_effects(motion, actions, rows))), strengths.max(
        axis=(0, 1, 2)
    )


def _direct_effects(motion: Motion, actions: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(C, S) correlations with the very next change, given the state. Gravity can hide a torque."""
    states = motion.later(rows, 0).astype(np.float64)
    both = np.hstack([actions[rows], motion.later(rows, 1) - states])
    given = np.column_stack([states, np.ones(len(rows))])
    left = _unit_length(both - given @ np.linalg.lstsq(given, both)[0])
    return np.abs(left[:, : actions.shape[1]].T @ left[:, actions.shape[1] :])


def find_twins(
    motion: Motion, actions: np.ndarray, scale: np.ndarray, couplings: list[Coupling | None]
) -> list[Coupling | None]:
    """For each of (N, C) channels in its own units, the state column of the same quantity.

    A third of the rows must agree, so a fault that most episodes share does not hide it.
    """
    if not motion.states.size:
        return [None] * len(couplings)
    rows = np.arange(0, len(actions), 1 + len(actions) // 3000)
    lags = [c.lag for c in couplings if c and c.relation == "position"] or [1]

    def twin(channel: int, own: Coupling | None) -> Coupling | None:
        lag = own.lag if own and own.relation == "position" else int(np.median(lags))
        later = motion.later(rows, lag)
        gaps = np.quantile(np.abs(later - actions[rows, channel, None]), 1 / 3, axis=0)
        # Two quantities that both rest at zero agree as well.
        bulk = np.quantile(np.abs(later - np.median(later, axis=0)), 1 / 3, axis=0)
        rests = bulk < AT_REST_WITHIN * scale[channel]
        if own and own.relation == "position":
            rests[own.column] = False
        is_twin = (gaps < TWIN_WITHIN * scale[channel]) & (gaps < bulk) & ~rests
        if not is_twin.any():
            return None
        column = (
            own.column if own and is_twin[own.column] else np.where(is_twin, gaps, np.inf).argmin()
        )
        return Coupling(int(column), "position", lag, own.correlation if own else 0)

    return [twin(channel, own) for channel, own in enumerate(couplings)]


def _unit_length(changes: np.ndarray) -> np.ndarray:
    """Clipped first, so that a few wild rows do not decide."""
    bound = np.quantile(np.abs(changes[::8]), 0.98, axis=0)
    changes = changes.clip(-bound, bound)
    return changes / np.maximum(np.linalg.norm(changes, axis=0), 1e-30)
