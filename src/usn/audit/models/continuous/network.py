"""A small network for the channels that no linear model explains, as with a dead zone."""

import warnings

import numpy as np

from usn.audit.models.continuous.regression import FOLDS

HIDDEN, UPDATES, LEARNING_RATE = (64, 64), 1200, 3e-3


class Network:
    """A member for each fold, which was fitted without it."""

    def __init__(
        self, features: np.ndarray, targets: np.ndarray, folds: np.ndarray, seed: int
    ) -> None:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPRegressor

        self._centre = np.median(features, axis=0)
        scale = np.abs(features - self._centre).mean(axis=0)
        self._scale = np.where(scale > 1e-6 * np.abs(self._centre), 2 * scale, np.inf)
        inputs, self._members = self._squashed(features), []
        for fold in range(FOLDS):
            rows = np.flatnonzero((folds != fold) | (not np.ptp(folds)))
            member = MLPRegressor(
                hidden_layer_sizes=HIDDEN,
                learning_rate_init=LEARNING_RATE,
                max_iter=min(1 + UPDATES * 200 // len(rows), 50),
                random_state=seed + fold,
            )
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                self._members.append(
                    member.fit(inputs[rows], targets[rows].astype(np.float32).squeeze())
                )

    def predict(self, features: np.ndarray, fold: int) -> np.ndarray:
        return self._members[fold].predict(self._squashed(features)).reshape(len(features), -1)

    def _squashed(self, features: np.ndarray) -> np.ndarray:
        return np.arcsinh((features - self._centre) / self._scale, dtype=np.float32)
