"""The noise kinds. Each is one class, for a recording and for actions as they are taken."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from usn.config.noise import NoiseSettings
from usn.data.value import Demonstrations
from usn.noise.state_dependent import Destinations, flip_rate_distribution
from usn.runtime.seeds import random_stream

# For one step of N episodes: (observations, actions, the last labels or -1, a stream) to labels.
LiveNoise = Callable[[np.ndarray, np.ndarray, np.ndarray, np.random.Generator], np.ndarray]


class Noise(Protocol):
    def __call__(self, demonstrations: Demonstrations, rate: float, seed: int) -> Demonstrations:
        """The demonstrations with some labels made wrong. The given ones are the truth."""


@dataclass(frozen=True, eq=False)
class Recording:
    """As much of some demonstrations as label noise reads."""

    observations: np.ndarray
    actions: np.ndarray
    n_actions: int
    episodes: np.ndarray | None = None


Recorded = Recording | Demonstrations


class LabelNoise:
    """Each row's label is, by chance, the mistake that its kind makes there."""

    kind: str

    def __init__(self, settings: NoiseSettings) -> None:
        self.settings = settings

    def __call__(self, demonstrations: Demonstrations, rate: float, seed: int) -> Demonstrations:
        return replace(demonstrations, actions=self.labels(demonstrations, rate, seed))

    def labels(self, recording: Recorded, rate: float, seed: int) -> np.ndarray:
        true = recording.actions.astype(np.int64)
        if rate == 0 or len(true) == 0:
            return true
        stream = random_stream(seed, "noise")
        flips = stream.random(len(true)) < self.flip_rates(rate, len(true), stream)
        return self.with_mistakes(recording, true, flips, seed, stream)

    def live(self, recording: Recorded, rate: float, seed: int) -> LiveNoise:
        """The same mistakes as `labels` makes with this seed, for actions as they are taken."""
        mistakes, mean_rate = self.mistakes(recording, seed), self.mean_flip_rate(rate)

        def corrupt(
            states: np.ndarray, actions: np.ndarray, last: np.ndarray, stream: np.random.Generator
        ) -> np.ndarray:
            wrong = mistakes(states, actions, last, stream)
            return np.where(stream.random(len(actions)) < mean_rate, wrong, actions)

        return corrupt

    @abstractmethod
    def mistakes(self, recording: Recorded, seed: int) -> LiveNoise:
        """A function that makes every label wrong."""

    def with_mistakes(
        self,
        recording: Recorded,
        true: np.ndarray,
        flips: np.ndarray,
        seed: int,
        stream: np.random.Generator,
    ) -> np.ndarray:
        wrong = self.mistakes(recording, seed)(recording.observations, true, true, stream)
        return np.where(flips, wrong, true)

    def flip_rates(
        self, rate: float, count: int, stream: np.random.Generator
    ) -> np.ndarray | float:
        return rate

    def mean_flip_rate(self, rate: float) -> float:
        return rate


class Symmetric(LabelNoise):
    """A label moves to any other action."""

    kind = "symmetric"

    def mistakes(self, recording: Recorded, seed: int) -> LiveNoise:
        size = recording.n_actions
        return lambda _, actions, __, stream: (
            (actions + stream.integers(1, size, len(actions))) % size
        )


class Pairflip(LabelNoise):
    """A label moves to the next action."""

    kind = "pairflip"

    def mistakes(self, recording: Recorded, seed: int) -> LiveNoise:
        return lambda _, actions, *__: (actions + 1) % recording.n_actions


class StateDependent(LabelNoise):
    """Algorithm 4: each row has a flip rate of its own, and its state picks the wrong label."""

    kind = "state_dependent"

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

    def _destinations(self, recording: Recorded, seed: int) -> Destinations:
        variant = self.settings.matrices == "per_action", self.settings.standardise
        return Destinations(recording.observations, recording.n_actions, *variant, seed)

    def flip_rates(self, rate: float, count: int, stream: np.random.Generator) -> np.ndarray:
        return flip_rate_distribution(rate).rvs(count, random_state=stream)

    def mean_flip_rate(self, rate: float) -> float:
        return flip_rate_distribution(rate).mean() if rate else 0.0


class Delay(LabelNoise):
    """A label stays as it was a step ago, so labels lag behind changes of action."""

    kind = "delay"

    def mistakes(self, recording: Recorded, seed: int) -> LiveNoise:
        return lambda _, actions, last, __: np.where(last < 0, actions, last)

    def with_mistakes(
        self,
        recording: Recorded,
        true: np.ndarray,
        flips: np.ndarray,
        seed: int,
        stream: np.random.Generator,
    ) -> np.ndarray:
        """Each stale row gets the action of the last row of its episode that was not stale."""
        if (ids := recording.episodes) is not None:
            flips = flips & np.concatenate([[False], ids[1:] == ids[:-1]])
        return true[np.maximum.accumulate(np.where(flips, 0, np.arange(len(true))))]


NOISES: dict[str, type[LabelNoise]] = {
    noise.kind: noise for noise in (Symmetric, Pairflip, StateDependent, Delay)
}
