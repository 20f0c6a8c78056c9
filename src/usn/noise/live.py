"""The noise of a recording, applied to actions as they are taken (appendix E.3)."""

import numpy as np

from usn.config.noise import NoiseKind, NoiseSettings
from usn.noise.state_dependent import Destinations, flip_rate_distribution


class LiveNoise:
    """Makes the mistakes that `corrupt_actions` makes on `recorded` with the same seed."""

    def __init__(
        self,
        recorded: np.ndarray,
        n_actions: int,
        kind: NoiseKind,
        rate: float,
        seed: int,
        settings: NoiseSettings,
    ) -> None:
        self._kind, self._n_actions, self._rate = kind, n_actions, rate
        if kind == "state_dependent":
            per_action = settings.matrices == "per_action"
            self._destinations = Destinations(
                recorded, n_actions, per_action, settings.standardise, seed
            )
            # A row's flip rate is drawn without regard to its state, so only the mean matters.
            self._rate = flip_rate_distribution(rate).mean() if rate else 0.0

    def __call__(
        self,
        observations: np.ndarray,
        actions: np.ndarray,
        previous: np.ndarray,
        stream: np.random.Generator,
    ) -> np.ndarray:
        """One step of N episodes. `previous` holds the last answers, and -1 where there is none."""
        if self._kind == "state_dependent":
            wrong = self._destinations.draw(observations, actions, stream)
        elif self._kind == "delay":
            wrong = np.where(previous < 0, actions, previous)
        else:
            reach = 2 if self._kind == "pairflip" else self._n_actions
            wrong = (actions + stream.integers(1, reach, len(actions))) % self._n_actions
        return np.where(stream.random(len(actions)) < self._rate, wrong, actions)
