"""The linear inverse-dynamics model: a ridge regression, out of fold, that faults cannot bend."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from usn.audit.continuous.least_squares import FoldRegressions
from usn.audit.continuous.lessons import PER_MOTION, Lessons
from usn.audit.continuous.motion import Motion

# An arm trails its command by up to about 30 rows.
OFFSETS = (-4, -2, -1, 1, 2, 3, 4, 6, 8, 11, 16, 23, 32)
PENALTIES = np.array([1e-7, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1], np.float32)
# In the first rounds only the better episodes teach, so that a large faulty minority loses its say.
STRICT_ROUNDS, ROUNDS = 8, 11
# In median errors: where a row starts to lose its say, at first and in the end.
EARLY_TOLERANCE, LATE_TOLERANCE = 1.5, 5.0
# In standard deviations. No contact or load explains a mean error of this size.
FAR_OFF = 1.2
ROWS_AT_ONCE = 20_000


@dataclass(frozen=True, eq=False)
class Ridge:
    """Two fits of what the anchors miss: a strict one on the sound episodes, and a lenient one.

    `weights[f]`, (F + 1, 2 * C), has both, and was fitted without fold f.
    """

    mean: np.ndarray
    scale: np.ndarray
    weights: np.ndarray

    @classmethod
    def fit(
        cls, motion: Motion, lessons: Lessons, anchors: np.ndarray, is_anchored: np.ndarray
    ) -> Self:
        """Where a channel `is_anchored`, the episodes that agree with its anchor teach first.

        Rows whose command is held may be stuck, so they join once the others agree.
        """
        is_held = lessons.is_held
        features = motion.window(lessons.rows, OFFSETS)
        mean, scale = features.mean(axis=0), features.std(axis=0)
        scale = np.where(scale > 1e-6 * np.abs(mean), scale, np.inf).astype(np.float32)
        solver = FoldRegressions(
            _standardised(features, mean, scale), lessons.folds, len(is_anchored)
        )
        targets = lessons.targets - anchors
        predicted, penalties, rest = (
            np.zeros_like(targets),
            PENALTIES[3],
            np.median(targets, axis=0),
        )
        is_sound = np.where(
            is_anchored, lessons.are_sound(np.abs(targets)), lessons.have_usual_means()
        )
        pull = (is_sound[lessons.episodes] & ~is_held).astype(np.float32)
        for number in range(ROUNDS):
            solve = solver.pose(targets, predicted, pull)
            if number in (1, STRICT_ROUNDS - 2, ROUNDS - 2):
                trials = (solver.predict(solve(penalty)) for penalty in PENALTIES)
                misfits = [(pull * np.abs(targets - trial)).sum(axis=0) for trial in trials]
                penalties = PENALTIES[np.argmin(misfits, axis=0)]
            strict = solve(penalties)
            predicted = solver.predict(strict)
            errors = np.abs(targets - predicted)
            is_early = number < STRICT_ROUNDS
            is_sound = lessons.are_sound(errors, ~is_anchored & is_early, ~is_held)
            allowance = PER_MOTION * np.abs(predicted - rest)
            pull = _pull(
                errors, allowance, is_sound[lessons.episodes] & ~(is_held & is_early), is_early
            )
        is_near = (lessons.by_episode(errors) < FAR_OFF)[lessons.episodes] & ~(
            is_held & (pull < 0.5)
        )
        bounded = predicted + (targets - predicted).clip(-2 * FAR_OFF, 2 * FAR_OFF)
        lenient = solver.pose(bounded, predicted, is_near * 1.0)(
            np.minimum(penalties, PENALTIES[3])
        )
        return cls(mean, scale, np.concatenate([strict, lenient], axis=2))

    def predict(self, motion: Motion, folds: np.ndarray) -> np.ndarray:
        """(N, 2 * C) for every row, by the weights that did not see its fold."""
        predicted = np.empty((len(folds), self.weights.shape[2]), np.float32)
        for fold, weights in enumerate(self.weights):
            own = np.flatnonzero(folds == fold)
            for rows in np.array_split(own, 1 + len(own) // ROWS_AT_ONCE):
                features = _standardised(motion.window(rows, OFFSETS), self.mean, self.scale)
                predicted[rows] = features @ weights
        return predicted


def _pull(
    errors: np.ndarray, allowance: np.ndarray, is_sound: np.ndarray, is_early: bool
) -> np.ndarray:
    """Huber's weights at first, which have no poor optimum; then ones that ignore wild rows."""
    sample = slice(None, None, 1 + len(errors) // 3000)
    sound = np.ma.masked_array(errors[sample], ~is_sound[sample])
    usual = np.ma.median(sound, axis=0).filled(1).astype(np.float32) + 1e-4
    if is_early:
        return is_sound / np.maximum(errors / (EARLY_TOLERANCE * usual + allowance), 1)
    return is_sound / (1 + np.square(np.square(errors / (LATE_TOLERANCE * usual + allowance))))


def _standardised(features: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """With a last column of ones."""
    return np.pad((features - mean) / scale, [(0, 0), (0, 1)], constant_values=1)
