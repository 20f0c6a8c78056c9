"""Transitions that no action explains: a crash, rows that were dropped, or an unmarked reset."""

from dataclasses import dataclass

import numpy as np

from usn.audit.models.categorical.features import Features
from usn.audit.models.categorical.forward_model import ForwardModel
from usn.audit.models.resets import lead_to_a_start

LEAST_MISFIT = 3.0  # In the forward model's errors.
# The share of the misfit that a longer step may leave. A bump can pass for one now and then, so
# unless a file has many, they must be plain.
LEFT_OVER, PLAINLY_LEFT_OVER, MANY = 0.2, 0.02, 0.002


@dataclass(frozen=True, eq=False)
class Gaps:
    """What a forward model makes of each transition.

    Attributes:
        surprises: (N,) the logarithm of each transition's misfit, from 0 for a usual one.
        dropped: (N,) about how many rows are missing after each.
        is_reset: (N,) whether the next row starts another episode.
    """

    surprises: np.ndarray
    dropped: np.ndarray
    is_reset: np.ndarray

    @property
    def is_gap(self) -> np.ndarray:
        return self.is_reset | (self.dropped > 0)


def find_gaps(features: Features, actions: np.ndarray, stream: np.random.Generator) -> Gaps:
    """Set each transition beside what a forward model expects of its likeliest action."""
    n_rows, rows = len(actions), features.rows
    gaps = Gaps(np.zeros(n_rows, np.float32), np.zeros(n_rows, int), np.zeros(n_rows, bool))
    if not (features.shows_effects and len(features.smooth_columns) and len(rows)):
        return gaps
    states, changes = features.states_and_changes(rows)
    model = ForwardModel(states, changes, actions[rows], features.n_actions, stream)
    seen, expected = changes / model.errors, model.predict(states, actions[rows])
    expected /= model.errors
    misfits = np.sqrt(np.square(seen - expected).mean(axis=1))
    gaps.surprises[rows] = np.log(np.maximum(misfits / (np.median(misfits) + 1e-6), 1)).clip(max=5)

    # The inverse-dynamics model's own mistakes misfit too, so every action gets its turn.
    odd = np.flatnonzero((misfits > LEAST_MISFIT) & features.timeline.reaches(1)[rows])
    rows, states, seen = rows[odd], states[odd], seen[odd]
    best = model.log_likelihoods(states, changes[odd]).argmax(axis=1)
    misfits = np.sqrt(np.square(seen - model.predict(states, best) / model.errors).mean(axis=1))
    is_odd = misfits > LEAST_MISFIT
    gaps.dropped[rows[is_odd]] = _count_dropped(seen[is_odd], expected[odd[is_odd]], n_rows)
    jumps = rows[(misfits > LEAST_MISFIT**2) & ~np.isin(gaps.dropped[rows], (1, 2))]
    smooth = features.values[:, features.smooth_columns]
    resets = jumps[lead_to_a_start(smooth, jumps, features.timeline.starts)]
    gaps.is_reset[resets], gaps.dropped[resets] = True, 0
    return gaps


def _count_dropped(seen: np.ndarray, expected: np.ndarray, n_rows: int) -> np.ndarray:
    """(n,) missing rows. The state moved as was expected, but several times as far.

    Args:
        seen, expected: (n, columns) changes, in units of the forward model's error. So the columns
            that it predicts best, such as positions, decide.
        n_rows: of the whole batch.
    """
    paces = (seen * expected).sum(axis=1) / (np.square(expected).sum(axis=1) + 1e-9)
    misfits = np.square(seen - expected).sum(axis=1)
    left = np.square(seen - paces[:, None] * expected).sum(axis=1)
    dropped = (paces.round() - 1).clip(min=0) * (left < LEFT_OVER * misfits)
    if np.count_nonzero(dropped) < MANY * n_rows:
        dropped *= left < PLAINLY_LEFT_OVER * misfits
    return dropped.astype(int)
