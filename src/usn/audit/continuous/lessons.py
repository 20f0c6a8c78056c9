"""The rows that a model learns from, and which of their episodes it can believe."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

BEST_SHARE, STRICT_SHARE = 0.3, 0.55
UNSOUND_FROM = 4.0
# Errors grow with the motion. Without this allowance, a channel that seldom moves would be
# learned from its rest alone.
PER_MOTION = 0.25


@dataclass(frozen=True, eq=False)
class Lessons:
    """n rows of E episodes, which are numbered among themselves.

    Attributes:
        rows, folds, episodes: (n,).
        targets: (n, C) standardised actions.
    """

    rows: np.ndarray
    folds: np.ndarray
    episodes: np.ndarray
    targets: np.ndarray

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

    def are_sound(self, errors: np.ndarray, is_strict: np.ndarray | bool = False) -> np.ndarray:
        """(E, C) where the (n, C) errors are like the best episodes', or among the better half."""
        misfits = self.by_episode(errors)
        misfits = misfits / (np.median(misfits, axis=0) + PER_MOTION * self.movement + 1e-9)
        best, better = np.quantile(misfits, [BEST_SHARE, STRICT_SHARE], axis=0)
        return (misfits <= UNSOUND_FROM * best) & ((misfits <= better) | np.logical_not(is_strict))

    def have_usual_means(self) -> np.ndarray:
        means = self.by_episode(self.targets)
        distances = np.abs(means - np.median(means, axis=0))
        return distances <= np.maximum(8 * np.median(distances, axis=0), 1)
