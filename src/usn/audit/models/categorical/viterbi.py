"""Where competing explanations of an episode's labels are weighed against each other.

Each row is in one regime: its label stands some rows away (0 if it is in step), or the label is
stuck. The likeliest path through the regimes is found by Viterbi's algorithm, once with the labels
as they are and once with those of suspect episodes renamed. Every change of regime has a cost, so a
few odd rows are left to count as scattered errors.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from usn.audit.episode import COST_OF_A_NUMBER
from usn.audit.models.categorical import regimes
from usn.audit.models.categorical.alignment import Alignment, rename
from usn.audit.models.categorical.chain import Chain
from usn.audit.models.categorical.regimes import LAGS
from usn.audit.thresholds import FALSE_ALARM_RATE
from usn.audit.timeline import Timeline

# In nats. The less often a change was seen in the last round, the more it costs.
FIRST_COST, JUMP_COST = 6.0, 14.0
N_LAGS = len(LAGS)


class Costs(NamedTuple):
    """Of changing regime, in nats.

    Attributes:
        of_lags: (N_LAGS,) of starting an episode, or leaving a stuck span, with each lag.
    """

    of_lags: np.ndarray
    of_drifting: tuple[float, float]
    of_sticking: float


def likeliest(chain: Chain, labels: np.ndarray, timeline: Timeline, costs: Costs) -> Alignment:
    path, scores = _best_paths(chain, labels, timeline, costs)
    plain = _as_alignment(path, labels, timeline, scores.sum())
    if not (proposed := regimes.propose_renamings(chain, plain)):
        return plain

    runs = list(proposed)
    rows = np.flatnonzero(np.isin(timeline.runs, runs))
    other_path, other_scores = _best_paths(
        replace(chain, probabilities=chain.probabilities[rows]),
        rename(labels, timeline, proposed)[rows],
        Timeline(timeline.is_first[rows]),
        costs,
    )
    gains = np.zeros(len(scores))
    gains[runs] = other_scores - scores[runs]
    kept = regimes.worth_their_cost(proposed, gains)
    path[rows] = np.where(np.isin(timeline.runs[rows], list(kept)), other_path, path[rows])
    score = scores.sum() + gains[list(kept)].sum()
    return replace(_as_alignment(path, labels, timeline, score), permutations=kept)


def _as_alignment(
    path: np.ndarray, labels: np.ndarray, timeline: Timeline, score: float
) -> Alignment:
    is_stuck = path >= N_LAGS
    lags = np.where(is_stuck, 0, LAGS[np.minimum(path, N_LAGS - 1)])
    return Alignment(labels, timeline, lags, is_stuck, score=score)


def first_costs(guess: Alignment) -> Costs:
    drifting = _drifting_cost(guess, len(guess.timeline) * np.exp(-FIRST_COST))
    of_lags = FIRST_COST * ((LAGS != 0) & (guess.lags[0] != LAGS))
    return Costs(of_lags, (drifting, drifting), FIRST_COST)


def _drifting_cost(found: Alignment, drifts: float) -> float:
    """A drift shows only at the next change of label, so those are its occasions."""
    occasions = np.count_nonzero(np.diff(found.recorded))
    return max(np.log(2 * (occasions + 1) / (drifts + FALSE_ALARM_RATE)), COST_OF_A_NUMBER)


def costs_after(found: Alignment) -> Costs:
    if np.isinf(found.score):
        return first_costs(found)
    timeline, is_free = found.timeline, ~found.is_stuck
    was_free = timeline.later(is_free, -1, False)
    entered = found.lags[is_free & ~was_free]
    counts = (entered[:, None] == LAGS).sum(axis=0) + np.where(LAGS == 0, 1, FALSE_ALARM_RATE)
    drifts = (found.lags - np.roll(found.lags, 1))[is_free & was_free]
    # A clock drifts one way. A path that could wander would follow the model's own errors.
    surplus = (drifts == 1).sum() - (drifts == -1).sum()
    spans = np.count_nonzero(found.is_stuck & ~timeline.later(found.is_stuck, -1, False))
    up, down = _drifting_cost(found, max(surplus, 0)), _drifting_cost(found, max(-surplus, 0))
    sticking = np.log(len(timeline) / (spans + FALSE_ALARM_RATE))
    return Costs(-np.log(counts / counts.sum()), (up, down), sticking)


def _best_paths(
    chain: Chain, labels: np.ndarray, timeline: Timeline, costs: Costs
) -> tuple[np.ndarray, np.ndarray]:
    # A lag that grows skips a label, and must not dodge the cost of a change of label that way.
    change_costs = max(np.log(chain.persistence), 0) * (labels != np.roll(labels, 1))
    return viterbi(regimes.log_likelihoods(chain, labels, timeline), change_costs, timeline, costs)


def viterbi(
    fits: np.ndarray, change_costs: np.ndarray, timeline: Timeline, costs: Costs
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's regime, and each run's log-likelihood less its costs. It overwrites `fits`.

    Args:
        fits: (N, regimes) log-likelihoods.
        change_costs: (N,) of skipping each row's label.
    """
    n_regimes, steps = fits.shape[1], timeline.lockstep
    entering = np.append(costs.of_lags, np.full(n_regimes - N_LAGS, costs.of_sticking))
    # Leaving a stuck span is as likely after any row of it.
    fits[:, N_LAGS:] += np.log1p(-np.exp(-COST_OF_A_NUMBER))
    numbers = np.arange(n_regimes, dtype=np.int8)
    is_stuck, (up, down) = numbers >= N_LAGS, costs.of_drifting

    scores, origins = fits[steps[0]] - entering, np.zeros(fits.shape, np.int8)
    for rows in steps[1:]:
        before = scores[: len(rows)]
        best, origin = before.copy(), np.tile(numbers, (len(rows), 1))
        for among, cost in [
            (slice(0, N_LAGS), entering + JUMP_COST * ~is_stuck),
            (slice(N_LAGS, None), entering + COST_OF_A_NUMBER),
        ]:
            leader = before[:, among].argmax(axis=1)[:, None] + among.start
            _improve(best, origin, np.take_along_axis(before, leader, 1) - cost, leader)
        lower, upper = slice(0, N_LAGS - 1), slice(1, N_LAGS)
        skipping = change_costs.take(rows[:, None] + LAGS[lower], mode="clip")
        for source, target, cost in [(lower, upper, up + skipping), (upper, lower, down)]:
            drifted = before[:, source] - cost
            _improve(best[:, target], origin[:, target], drifted, numbers[source])
        scores[: len(rows)], origins[rows] = best + fits[rows], origin

    path, regime = np.empty(len(fits), np.int64), scores.argmax(axis=1)
    for rows in steps[::-1]:
        path[rows] = regime[: len(rows)]
        regime[: len(rows)] = origins[rows, path[rows]]
    return path, np.bincount(timeline.runs[steps[0]], scores.max(axis=1))


def _improve(best: np.ndarray, origin: np.ndarray, scores: np.ndarray, source: np.ndarray) -> None:
    np.copyto(origin, source, where=scores > best, casting="unsafe")
    np.maximum(best, scores, out=best)
