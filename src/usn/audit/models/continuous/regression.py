"""One channel's ridge regression: out of fold, and reweighted so that faults cannot bend it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

FOLDS, ROUNDS = 4, 8
PENALTIES = np.geomspace(1e-7, 1, 8)
# An episode is sound up to this many times the error of one that is among the better third.
SOUND_WITHIN = 4.0
# Errors grow with the motion. Without this allowance, a channel that seldom moves would be
# learned from its rest alone.
PER_MOTION = 0.25


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """n rows of E episodes, which are numbered among themselves.

    Attributes:
        is_held: where the command repeats the one before, and so may be stuck.
    """

    rows: np.ndarray
    folds: np.ndarray
    episodes: np.ndarray
    is_held: np.ndarray

    @cached_property
    def _weights(self) -> np.ndarray:
        weights = ~self.is_held + 1e-6
        return weights / np.bincount(self.episodes, weights)[self.episodes]

    def by_episode(self, values: np.ndarray) -> np.ndarray:
        """(E,) means, of the rows that are not held."""
        return np.bincount(self.episodes, self._weights * values)

    def are_sound(
        self, targets: np.ndarray, predicted: np.ndarray, is_strict: bool = False
    ) -> np.ndarray:
        """(n,) where an episode's errors are like the best ones', and if strict, the median's."""
        misfits = self.by_episode(np.abs(targets - predicted))
        movement = self.by_episode(np.abs(targets - self.by_episode(targets)[self.episodes]))
        misfits /= np.median(misfits) + PER_MOTION * movement + 1e-9
        best, middle = np.quantile(misfits, [1 / 3, 1 / 2])
        return (misfits <= min(SOUND_WITHIN * best, middle if is_strict else np.inf))[self.episodes]

    def explained(self, targets: np.ndarray, predicted: np.ndarray) -> float:
        """The share of the variance in sound episodes, by an error that wild rows do not widen.

        That is measured where most is predicted, or a channel at rest would seem to be explained.
        """
        rows = self.usual(targets, predicted)
        away, variance = np.abs(predicted[rows] - np.median(predicted[rows])), predicted[rows].var()
        errors = np.abs(targets - predicted)[rows][away >= np.quantile(away, 0.8)]
        return float(variance / (variance + 2 * np.median(errors) ** 2 + 1e-30))

    def usual(self, targets: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """(n,) the rows that show how the model errs."""
        is_usual = self.are_sound(targets, predicted) & ~self.is_held
        return is_usual | (not is_usual.any())


@dataclass(frozen=True, eq=False)
class Regression:
    """`weights[:, f]` and `intercepts[f]` were fitted without fold f."""

    weights: np.ndarray
    intercepts: np.ndarray

    @classmethod
    def fit(
        cls, features: np.ndarray, targets: np.ndarray, training: TrainingSet, is_gap: bool
    ) -> Self:
        """In the first half of the rounds only the better episodes teach, so that a large faulty
        minority loses its say. Held rows join afterwards, where they agree.

        Args:
            is_gap: the targets are a command less its matched state. The episodes in which that is
                small are right, even as a minority.
        """
        mean, scale = features.mean(axis=0), features.std(axis=0)
        scale = np.where(scale > 1e-6 * np.abs(mean), scale, np.inf)
        design = np.column_stack([(features - mean) / scale, np.ones(len(features))])
        parts = [np.flatnonzero(training.folds == fold) for fold in range(FOLDS)]
        own = [design[rows] for rows in parts]
        rest = 0 if is_gap else np.median(targets)
        predicted = np.full(len(targets), rest, float)
        for number in range(ROUNDS):
            is_early, errors = 2 * number < ROUNDS, np.abs(targets - predicted)
            is_strict = is_early and number > 0 and not is_gap
            is_sound = training.are_sound(targets, predicted, is_strict)
            is_taught = is_sound & ~(training.is_held & is_early)
            is_taught = is_taught if is_taught.any() else is_sound
            usual = np.median(errors[is_taught]) + 1e-9
            # Huber's weights at first, which have no poor optimum; then ones that ignore wild rows.
            allowed = (2 if is_early else 5) * usual + PER_MOTION * np.abs(predicted - rest)
            relative = errors / allowed if number else np.zeros(len(errors))
            pull = is_taught / (np.maximum(relative, 1) if is_early else 1 + relative**4)
            trials = _solve(own, [targets[rows] for rows in parts], [pull[rows] for rows in parts])
            answers = np.empty((len(targets), len(PENALTIES)))
            for rows, part, trial in zip(parts, own, trials, strict=True):
                answers[rows] = part @ trial
            best = (pull @ np.abs(targets[:, None] - answers)).argmin()
            predicted, weights = answers[:, best], trials[:, :, best].T
        slopes = weights[:-1] / scale[:, None]
        return cls(slopes, weights[-1] - mean @ slopes)

    def predict(self, features: np.ndarray, fold: int) -> np.ndarray:
        return (features @ self.weights + self.intercepts)[:, fold]


def _solve(
    designs: list[np.ndarray], targets: list[np.ndarray], pulls: list[np.ndarray]
) -> np.ndarray:
    """(FOLDS, F, penalties) weights, each without one fold."""
    roots = [part * np.sqrt(pull)[:, None] for part, pull in zip(designs, pulls, strict=True)]
    grams = np.array([root.T @ root for root in roots])
    by_fold = zip(designs, targets, pulls, strict=True)
    sums = np.array([(pull * own) @ part for part, own, pull in by_fold])
    values, vectors = np.linalg.eigh(grams.sum(axis=0) - grams)
    turned = vectors.mT @ (sums.sum(axis=0) - sums)[:, :, None]
    return vectors @ (turned / (values[:, :, None] + PENALTIES * sum(map(np.sum, pulls))))
