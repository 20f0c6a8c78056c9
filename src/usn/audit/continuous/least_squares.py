"""Weighted ridge regressions on fixed features: one for each channel, and without each fold."""

from collections.abc import Callable

import numpy as np

from usn.audit.continuous.lessons import FOLDS

# Each channel's own Gram matrix costs this many products a row, at most.
MOST_PRODUCTS = 120_000


class FoldRegressions:
    """Over (n, F) features. Coefficients are (folds, F, C)."""

    def __init__(self, features: np.ndarray, folds: np.ndarray, n_channels: int) -> None:
        self._rows = [np.flatnonzero(folds == fold) for fold in range(FOLDS)]
        self._parts = [features[rows] for rows in self._rows]
        self._count = len(folds)
        is_wide = n_channels * features.shape[1] ** 2 > MOST_PRODUCTS
        self._shared = self._decompose(np.ones((len(folds), 1))) if is_wide else None

    def pose(
        self, targets: np.ndarray, predicted: np.ndarray, weights: np.ndarray
    ) -> Callable[[np.ndarray], np.ndarray]:
        """A function from the penalties, one or (C,), to the coefficients.

        A wide problem shares one Gram matrix, and moves a target of low weight towards its last
        prediction instead. Repeated, that has the same fixed point.
        """
        values, vectors = self._shared or self._decompose(weights)
        weighted = (
            weights * targets + (1 - weights) * predicted if self._shared else weights * targets
        )
        weighted = weighted.astype(np.float32 if self._shared else np.float64)
        pairs = zip(self._parts, self._rows, strict=True)
        sums = np.stack([weighted[rows].T @ part for part, rows in pairs], dtype=np.float64)
        turned = (sums.sum(axis=0) - sums)[:, :, None] @ vectors / self._count

        def solve(penalties: np.ndarray) -> np.ndarray:
            shrunk = turned / (values + np.reshape(penalties, (-1, 1)))[:, :, None]
            return (shrunk @ vectors.mT)[:, :, 0].mT.astype(np.float32)

        return solve

    def predict(self, coefficients: np.ndarray) -> np.ndarray:
        predicted = np.empty((self._count, coefficients.shape[2]), np.float32)
        for part, rows, own in zip(self._parts, self._rows, coefficients, strict=True):
            predicted[rows] = part @ own
        return predicted

    def _decompose(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Eigenvalues (folds, C, F) and eigenvectors of the Gram matrices without each fold."""
        grams = np.array(
            [
                [
                    (scaled := part * root[:, None]).T @ scaled
                    for root in np.sqrt(weights[rows].T, dtype=np.float64)
                ]
                for part, rows in zip(self._parts, self._rows, strict=True)
            ]
        )
        return np.linalg.eigh((grams.sum(axis=0) - grams) / self._count)
