"""Putting vectors on a common scale, which no stray value can set."""

from typing import NamedTuple, Self

import numpy as np

from usn.data.outliers import outlier_bounds


class Scaling(NamedTuple):
    """For each feature: clip to [low, high], then subtract `mean` and divide by `scale`."""

    mean: np.ndarray
    scale: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, vectors: np.ndarray) -> Self:
        """Only a feature with outliers has finite bounds. A constant one has scale 1."""
        low, high = outlier_bounds(vectors)
        usual = vectors.clip(low, high) if np.isfinite(low).any() else vectors
        mean, spread = usual.mean(axis=0, dtype=np.float64), usual.std(axis=0, dtype=np.float64)
        is_constant = spread <= 1e-7 * np.abs(mean) + 1e-12
        scale = np.where(is_constant, 1, spread)
        return cls(mean.astype(np.float32), scale.astype(np.float32), low, high)

    @property
    def clips(self) -> bool:
        return bool(np.isfinite(self.low).any())

    def clip(self, vectors: np.ndarray) -> np.ndarray:
        return vectors.clip(self.low, self.high) if self.clips else vectors

    def apply(self, vectors: np.ndarray) -> np.ndarray:
        return ((self.clip(vectors) - self.mean) / self.scale).astype(np.float32)
