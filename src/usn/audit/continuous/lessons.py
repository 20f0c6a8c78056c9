"""The rows that a model learns from, and which of their episodes it can believe."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

FOLDS = 4
BEST_SHARE, STRICT_SHARE = 0.3, 0.55
UNSOUND_FROM = 4.0
# Errors grow with the motion. Without this allowance, a channel that seldom moves would be
# learned from its rest alone.
PER_MOTION = 0.25
# What is left of a normal error's variance without its worst 45%.
KEPT_SHARE, KEPT_VARIANCE = 0.55, 0.18


@dataclass(frozen=True, eq=False)
class Lessons:
    """n rows of E episodes, which are numbered among themselves.

    Attributes:
        rows, folds, episodes: (n,).
        targets: (n, C) standardised actions.
        is_held: (n, 1) where the command repeats the one before, and so may be stuck.
    """

    rows: np.ndarray
    folds: np.ndarray
    episodes: np.ndarray
    targets: np.ndarray
    is_held: np.ndarray

    @cached_property
    def _averaging(self) -> sparse.csr_array:
        shares = (1 / np.bincount(self.episodes)[self.episodes]).astype(np.float32)
        return sparse.csr_array((shares, (self.episodes, np.arange(len(self.rows)))))

    def by_episode(self, values: np.ndarray) -> np.ndarray:
        """(E, C) the means of (n, C) values."""
        return self._averaging @ values

    def deviation(self, values: np.ndarray) -> np.ndarray:
        """(E, C) how far the values usually are from their episode's mean."""
        return self.by_episode(np.abs(values - self.by_episode(values)[self.episodes]))

    @cached_property
    def movement(self) -> np.ndarray:
        """(E, C) standard deviations within each episode."""
        squares = self.by_episode(self.targets**2) - self.by_episode(self.targets) ** 2
        return np.sqrt(squares.clip(min=0))

    def are_sound(
        self,
        errors: np.ndarray,
        is_strict: np.ndarray | bool = False,
        counts: np.ndarray | None = None,
    ) -> np.ndarray:
        """(E, C) where the (n, C) errors are like the best episodes', or among the better half.

        `counts` marks the (n, 1) rows that count.
        """
        misfits = self.by_episode(errors if counts is None else errors * counts)
        if counts is not None:
            misfits /= np.maximum(self.by_episode(counts.astype(np.float32)), 1e-9)
        misfits = misfits / (np.median(misfits, axis=0) + PER_MOTION * self.movement + 1e-9)
        best, better = np.quantile(misfits, [BEST_SHARE, STRICT_SHARE], axis=0)
        return (misfits <= UNSOUND_FROM * best) & ((misfits <= better) | np.logical_not(is_strict))

    def have_usual_means(self) -> np.ndarray:
        means = self.by_episode(self.targets)
        distances = np.abs(means - np.median(means, axis=0))
        return distances <= np.maximum(8 * np.median(distances, axis=0), 1)

    def explained(self, predicted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """(C,) shares of variance: in sound episodes, and without the rows that may be faults."""
        targets, errors = self.targets, np.abs(self.targets - predicted)
        is_sound = self.are_sound(errors)[self.episodes]
        allowance = PER_MOTION * np.abs(predicted - np.median(predicted[::4], axis=0))
        relative = errors / (errors.mean(axis=0) + allowance + 1e-9)
        # Kept apart, or the rows at rest would be all that is kept.
        is_far = allowance > np.quantile(allowance[::4], 0.8, axis=0)
        far, near = (
            np.nanquantile(
                np.vstack([np.where(own, relative, np.nan)[::4], relative[:1]]), KEPT_SHARE, axis=0
            )
            for own in (is_far, ~is_far)
        )
        is_kept = is_sound & (relative <= np.where(is_far, far, near))

        def unexplained(weights: np.ndarray) -> np.ndarray:
            variance = np.average((targets - np.average(targets, 0, weights)) ** 2, 0, weights)
            return (np.average(errors**2, 0, weights) + 1e-12) / (variance + 1e-12)

        plainly, aside = unexplained(is_sound + 1e-9), unexplained(is_kept + 1e-9) / KEPT_VARIANCE
        aside = np.minimum(aside, unexplained((is_sound & ~self.is_held) + 1e-9))
        return (1 - plainly).clip(0, 1), (1 - aside).clip(0, 1)
