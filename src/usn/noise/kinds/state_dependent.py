"""Algorithm 4: how often a label flips, and to which action."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from usn.config.base import Settings
from usn.errors import UsnError
from usn.noise.base import LiveNoise
from usn.noise.row_by_row import LabelNoise, Recorded
from usn.runtime.seeds import random_stream

FLIP_RATE_SPREAD = 0.1
CHUNK_VALUES = 2**20  # Frames are turned into floats a few at a time.


class NoiseSettings(Settings):
    """The variants of state-dependent noise; see `usn.noise.corrupt_actions`."""

    matrices: Literal["one", "per_action"] = "one"
    standardise: bool = False


class StateDependent(LabelNoise, NoiseSettings):
    """Algorithm 4: each row has a flip rate of its own, and its state picks the wrong label."""

    kind: Literal["state_dependent"] = "state_dependent"

    def mistakes(self, recording: Recorded, seed: int) -> LiveNoise:
        draw = self._destinations(recording, seed).draw
        return lambda states, actions, _, stream: draw(states, actions, stream)

    def with_mistakes(
        self,
        recording: Recorded,
        true: np.ndarray,
        flips: np.ndarray,
        seed: int,
        stream: np.random.Generator,
    ) -> np.ndarray:
        """Drawn from the stream that made W, so that a row's wrong label is one at every rate."""
        wrong = self._destinations(recording, seed).draw(recording.observations, true)
        return np.where(flips, wrong, true)

    def _destinations(self, recording: Recorded, seed: int) -> "Destinations":
        variant = self.matrices == "per_action", self.standardise
        return Destinations(recording.observations, recording.n_actions, *variant, seed)

    def flip_rates(self, rate: float, count: int, stream: np.random.Generator) -> np.ndarray:
        return flip_rate_distribution(rate).rvs(count, random_state=stream)

    def mean_flip_rate(self, rate: float) -> float:
        return flip_rate_distribution(rate).mean() if rate else 0.0


def flip_rate_distribution(rate: float) -> Any:
    """Each row's own chance of flipping: a normal about `rate`, cut to [0, 1]."""
    from scipy import stats

    bounds = (np.array([0, 1]) - rate) / FLIP_RATE_SPREAD
    return stats.truncnorm(*bounds, rate, FLIP_RATE_SPREAD)


class Destinations:
    """The wrong label that a state picks. W depends on the seed alone, not on the rate.

    `reference` holds the observations whose mean and spread `standardise` uses.
    """

    def __init__(
        self, reference: np.ndarray, n_actions: int, per_action: bool, standardise: bool, seed: int
    ) -> None:
        self._stream = random_stream(seed, "noise", "destination")
        shape = (n_actions if per_action else 1, reference[0].size, n_actions)
        self._matrices = self._stream.standard_normal(shape)
        self._standardises = standardise
        if standardise:
            self._mean = sum(chunk.sum(0) for _, chunk in _chunks(reference)) / len(reference)
            squares = sum(np.square(chunk - self._mean).sum(0) for _, chunk in _chunks(reference))
            self._spread = np.maximum(np.sqrt(squares / len(reference)), 1e-8)

    def draw(
        self,
        observations: np.ndarray,
        actions: np.ndarray,
        stream: np.random.Generator | None = None,
    ) -> np.ndarray:
        """(N,) labels, each unlike its row's action."""
        from scipy import special

        scores = np.empty((len(actions), self._matrices.shape[-1]))
        for rows, chunk in _chunks(observations):
            features = (chunk - self._mean) / self._spread if self._standardises else chunk
            if len(self._matrices) == 1:
                scores[rows] = features @ self._matrices[0]
                continue
            for action in np.unique(actions[rows]):
                own = actions[rows] == action
                scores[rows][own] = features[own] @ self._matrices[action]
        scores[np.arange(len(actions)), actions] = -np.inf
        return (stream or self._stream).multinomial(1, special.softmax(scores, axis=1)).argmax(1)


def _chunks(observations: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    size = max(1, CHUNK_VALUES // observations[0].size)
    for start in range(0, len(observations), size):
        chunk = observations[start : start + size].astype(np.float64)
        if observations.dtype != np.uint8 and not np.isfinite(chunk).all():
            raise UsnError(
                "state-dependent noise needs finite observations; these hold NaN or inf."
            )
        yield slice(start, start + size), chunk.reshape(len(chunk), -1)
