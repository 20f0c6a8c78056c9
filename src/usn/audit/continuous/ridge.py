"""The linear inverse-dynamics model: a ridge regression, out of fold, that bad episodes cannot bend.

Every channel shares one Gram matrix. So a suspect value is not dropped: its target is moved towards
the prediction, which has the same fixed point as a weighted fit.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from usn.audit.continuous.lessons import PER_MOTION, Lessons
from usn.audit.continuous.motion import Motion

# An arm trails its command by up to about 30 rows.
OFFSETS = (-4, -2, -1, 1, 2, 3, 4, 6, 8, 11, 16, 23, 32)
PENALTIES = np.array([1e-7, 1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1], np.float32)
# In the first rounds only the better episodes teach, so that a large faulty minority loses its say.
STRICT_ROUNDS, ROUNDS = 8, 14
ROW_TOLERANCE = 4.0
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
        """Where a channel `is_anchored`, the episodes that agree with its anchor teach first."""
        features = motion.window(lessons.rows, OFFSETS)
        mean, scale = features.mean(axis=0), features.std(axis=0)
        scale = np.where(scale > 1e-6 * np.abs(mean), scale, np.inf).astype(np.float32)
        solver = _Solver(_standardised(features, mean, scale), lessons.folds)
        targets = lessons.targets - anchors
        predicted, penalties, rest = (
            np.zeros_like(targets),
            PENALTIES[3],
            np.median(targets, axis=0),
        )
        is_sound = np.where(
            is_anchored, lessons.are_sound(np.abs(targets)), lessons.have_usual_means()
        )
        pull = is_sound[lessons.episodes].astype(np.float32)
        for number in range(ROUNDS):
            moved = predicted + pull * (targets - predicted)
            if number in (STRICT_ROUNDS // 2, ROUNDS - 3):
                penalties = solver.best_penalties(moved, targets, pull)
            strict = solver.solve(moved, penalties)
            predicted = solver.predict(strict)
            errors = np.abs(targets - predicted)
            is_sound = lessons.are_sound(errors, ~is_anchored & (number < STRICT_ROUNDS))
            usual = (errors * pull).sum(axis=0) / np.maximum(pull.sum(axis=0), 1) + 1e-4
            tolerance = ROW_TOLERANCE * usual + PER_MOTION * np.abs(predicted - rest)
            pull = is_sound[lessons.episodes] / (1 + np.square(np.square(errors / tolerance)))
        is_near = (lessons.by_episode(errors) < FAR_OFF)[lessons.episodes]
        moved = predicted + is_near * (targets - predicted).clip(-2 * FAR_OFF, 2 * FAR_OFF)
        lenient = solver.solve(moved, np.minimum(penalties, PENALTIES[3]))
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


def _standardised(features: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """With a last column of ones."""
    return np.pad((features - mean) / scale, [(0, 0), (0, 1)], constant_values=1)


class _Solver:
    """Ridge regressions on fixed features, each without one fold, for any targets and penalties."""

    def __init__(self, features: np.ndarray, folds: np.ndarray) -> None:
        self._rows = [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]
        self._parts = [features[rows] for rows in self._rows]
        grams = np.stack([(exact := part.astype(np.float64)).T @ exact for part in self._parts])
        self._values, self._vectors = np.linalg.eigh((grams.sum(axis=0) - grams) / len(folds))
        self._count = len(folds)

    def solve(self, targets: np.ndarray, penalties: np.ndarray) -> np.ndarray:
        pairs = zip(self._parts, self._rows, strict=True)
        sums = np.stack([part.T @ targets[rows] for part, rows in pairs]).astype(np.float64)
        turned = self._vectors.mT @ (sums.sum(axis=0) - sums) / self._count
        return (self._vectors @ (turned / (self._values[..., None] + penalties))).astype(np.float32)

    def predict(self, weights: np.ndarray) -> np.ndarray:
        predicted = np.empty((self._count, weights.shape[2]), np.float32)
        for part, rows, own in zip(self._parts, self._rows, weights, strict=True):
            predicted[rows] = part @ own
        return predicted

    def best_penalties(
        self, moved: np.ndarray, targets: np.ndarray, pull: np.ndarray
    ) -> np.ndarray:
        errors = [
            (pull * np.abs(targets - self.predict(self.solve(moved, penalty)))).sum(axis=0)
            for penalty in PENALTIES
        ]
        return PENALTIES[np.argmin(errors, axis=0)]
