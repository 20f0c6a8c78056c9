"""What the kinds that need only arrays share. They serve a recording, and actions as taken."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from usn.noise.base import Kind, LiveNoise
from usn.runtime.seeds import random_stream

if TYPE_CHECKING:
    from usn.data.value import Demonstrations


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """As much of some demonstrations as label noise reads."""

    observations: np.ndarray
    actions: np.ndarray
    n_actions: int
    episodes: np.ndarray | None = None


Recorded: TypeAlias = "LabelledRows | Demonstrations"


class LabelNoise(Kind):
    """Each row's label is, by chance, the mistake that its kind makes there."""

    def corrupt(self, demonstrations: "Demonstrations", rate: float, seed: int) -> "Demonstrations":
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
