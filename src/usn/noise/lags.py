"""Labels that are written some rows away from the states that they belong to."""

from dataclasses import replace

import numpy as np

from usn.config.noise import GrowingLagSettings, LagSettings
from usn.data.value import Demonstrations
from usn.noise.checks import check_sequential
from usn.noise.choosing import choose_share
from usn.runtime.seeds import random_stream


class Lag(LagSettings):
    def __call__(self, demonstrations: Demonstrations, rate: float, seed: int) -> Demonstrations:
        check_sequential(demonstrations, self.kind)
        stream, count = random_stream(seed, "noise", self.kind), demonstrations.n_episodes
        delays = choose_share(count, rate, stream) * stream.choice(self.rows, count)
        return _delayed(demonstrations, delays[demonstrations.episodes])


class GrowingLag(GrowingLagSettings):
    def __call__(self, demonstrations: Demonstrations, rate: float, seed: int) -> Demonstrations:
        check_sequential(demonstrations, self.kind)
        stream, episodes = random_stream(seed, "noise", self.kind), demonstrations.episodes
        is_late = choose_share(demonstrations.n_episodes, rate, stream)
        last_steps = np.maximum(demonstrations.last_rows - demonstrations.first_rows, 1)
        delays = np.rint(self.rows * demonstrations.steps / last_steps[episodes]).astype(np.int64)
        return _delayed(demonstrations, delays * is_late[episodes])


def _delayed(demonstrations: Demonstrations, delays: np.ndarray) -> Demonstrations:
    """Each row takes the label of `delays` rows ago, or else the nearest in its episode."""
    episodes = demonstrations.episodes
    bounds = demonstrations.first_rows[episodes], demonstrations.last_rows[episodes]
    sources = np.clip(np.arange(len(demonstrations)) - delays, *bounds)
    return replace(demonstrations, actions=demonstrations.actions[sources])
