"""Transitions that no action explains: a crash, rows that were dropped, or an unmarked reset."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from usn.audit.detectors import dropped_rows, reset
from usn.audit.forward_model import ForwardModel
from usn.audit.subject import Subject

LEAST_MISFIT = 3.0  # In the forward model's errors.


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

    @classmethod
    def none(cls, n_rows: int) -> Self:
        return cls(np.zeros(n_rows, np.float32), np.zeros(n_rows, int), np.zeros(n_rows, bool))

    @property
    def is_gap(self) -> np.ndarray:
        return self.is_reset | (self.dropped > 0)


def find_gaps(subject: Subject, actions: np.ndarray, stream: np.random.Generator) -> Gaps:
    """Set each transition beside what a forward model expects of its likeliest action."""
    gaps, rows = Gaps.none(len(actions)), subject.rows
    if not (subject.shows_effects and len(subject.smooth_columns)):
        return gaps
    states, changes = subject.states_and_changes(rows)
    model = ForwardModel(states, changes, actions[rows], subject.n_actions, stream)
    seen, expected = changes / model.errors, model.predict(states, actions[rows])
    expected /= model.errors
    misfits = np.sqrt(np.square(seen - expected).mean(axis=1))
    gaps.surprises[rows] = np.log(np.maximum(misfits / (np.median(misfits) + 1e-6), 1)).clip(max=5)

    # The inverse-dynamics model's own mistakes misfit too, so every action gets its turn.
    odd = np.flatnonzero((misfits > LEAST_MISFIT) & subject.timeline.reaches(1)[rows])
    rows, states, seen = rows[odd], states[odd], seen[odd]
    best = model.log_likelihoods(states, changes[odd]).argmax(axis=1)
    misfits = np.sqrt(np.square(seen - model.predict(states, best) / model.errors).mean(axis=1))
    is_odd = misfits > LEAST_MISFIT
    gaps.dropped[rows[is_odd]] = dropped_rows.count(
        seen[is_odd], expected[odd[is_odd]], len(actions)
    )
    candidates = rows[(misfits > reset.LEAST_MISFIT) & ~np.isin(gaps.dropped[rows], (1, 2))]
    smooth = subject.features[:, subject.smooth_columns]
    resets = reset.find(smooth, candidates, subject.timeline, stream)
    gaps.is_reset[resets], gaps.dropped[resets] = True, 0
    return gaps
