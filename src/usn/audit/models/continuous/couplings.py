"""Which state column each channel drives, and how many rows later."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from usn.audit.episode import LONGEST_LAG
from usn.audit.models.continuous.motion import FAST, Motion
from usn.audit.sampling import CHUNK_ROWS, evenly
from usn.audit.timeline import Timeline

# Changes over a few rows are compared, since levels drift together and single steps are noisy.
STRIDE = 4
WEAK, STRONG = 0.4, 0.9  # Correlations.
MATCHED_WITHIN = 0.25  # In standard deviations of the channel.


@dataclass(frozen=True)
class Coupling:
    """A channel and the state column that follows it best.

    Attributes:
        relation: whether the column itself follows the channel, or its change.
        lag: after how many rows. The next row is 1.
        is_matched: the two are the same quantity, in the same units.
    """

    column: int
    relation: Literal["position", "rate"]
    lag: int
    is_matched: bool = False


def find_couplings(
    motion: Motion, actions: np.ndarray, timeline: Timeline
) -> tuple[list[Coupling | None], np.ndarray]:
    """Each channel's, if it has one; and (C, S) its best correlation with each column."""
    rows = evenly(np.flatnonzero(timeline.reaches(STRIDE)))
    if len(rows) < 2 or not motion.states.size:
        return [None] * actions.shape[1], np.zeros((actions.shape[1], motion.states.shape[1]))
    commands = _unit_length(actions[rows + STRIDE] - actions[rows])

    def change(lag: int) -> np.ndarray:
        return motion.later(rows, lag + STRIDE) - motion.later(rows, lag)

    lags = range(-LONGEST_LAG // 2, 2 * LONGEST_LAG + 1)
    by_lag, before = [], change(lags[0] - 1)
    for lag in lags:
        now = change(lag)
        by_lag.append([commands.T @ _unit_length(now), commands.T @ _unit_length(now - before)])
        before = now
    strengths = np.abs(by_lag).transpose(2, 0, 1, 3)  # (channel, lag, relation, column)

    def best(own: np.ndarray, direct: np.ndarray) -> Coupling | None:
        lag, is_rate, column = np.unravel_index(own.argmax(), own.shape)
        is_plain = is_rate and column == direct.argmax() and own.max() > STRONG
        if direct.max() > max(STRONG, own.max()) and not is_plain:
            return Coupling(int(direct.argmax()), "rate", 1)
        if float(own.max()) < WEAK:
            return None
        return Coupling(int(column), "rate" if is_rate else "position", lags[lag])

    direct = _direct_effects(motion, actions, rows)
    couplings = _with_matches(motion, actions, list(map(best, strengths, direct)))
    return couplings, np.maximum(strengths.max(axis=(1, 2)), direct)


def _direct_effects(motion: Motion, actions: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(C, S) correlations with the very next change, given the state. Gravity can hide a torque."""
    states = motion.later(rows, 0).astype(np.float64)
    both = np.hstack([actions[rows], motion.later(rows, 1) - states])
    given = np.column_stack([states, np.ones(len(rows))])
    left = _unit_length(both - given @ np.linalg.lstsq(given, both)[0])
    return np.abs(left[:, : actions.shape[1]].T @ left[:, actions.shape[1] :])


def _with_matches(
    motion: Motion, actions: np.ndarray, couplings: list[Coupling | None]
) -> list[Coupling | None]:
    """A third of the rows must agree, so a fault that most episodes share hides no match."""
    rows = evenly(np.arange(len(actions)), CHUNK_ROWS)
    usual_lag = int(np.median([c.lag for c in couplings if c and c.relation == "position"] or [1]))

    def matched(values: np.ndarray, own: Coupling | None) -> Coupling | None:
        follower = own if own and own.relation == "position" else None
        lag = follower.lag if follower else usual_lag
        distances = np.abs(motion.later(rows, lag) - values[:, None])
        # Two quantities that both rest at zero agree as well, so they must where they move.
        is_away = np.abs(values - np.median(values)) >= values.std() / 2
        gaps = np.maximum(*(np.quantile(d, 1 / 3, axis=0) for d in (distances, distances[is_away])))
        near = MATCHED_WITHIN * values.std()
        if follower and gaps[follower.column] < near:
            return replace(follower, is_matched=True)
        return Coupling(int(gaps.argmin()), "position", lag, True) if gaps.min() < near else own

    return [
        matched(values, own) if np.ptp(values) else own
        for values, own in zip(actions[rows].T, couplings, strict=True)
    ]


def _unit_length(changes: np.ndarray) -> np.ndarray:
    """Clipped first, so that a few wild rows do not decide."""
    bound = np.quantile(np.abs(changes[::STRIDE]), FAST, axis=0)
    changes = changes.clip(-bound, bound)
    return changes / np.maximum(np.linalg.norm(changes, axis=0), 1e-30)
