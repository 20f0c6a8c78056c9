"""Two actions that trade labels in some episodes."""

from dataclasses import replace

import numpy as np

from usn.config.noise import SwappedSettings
from usn.data.value import Demonstrations
from usn.noise.checks import check_action
from usn.noise.choosing import choose_share
from usn.runtime.seeds import random_stream


class Swapped(SwappedSettings):
    def __call__(self, demonstrations: Demonstrations, rate: float, seed: int) -> Demonstrations:
        stream, actions = random_stream(seed, "noise", self.kind), demonstrations.actions
        is_swapped = choose_share(demonstrations.n_episodes, rate, stream)[demonstrations.episodes]
        first, second = self.actions or _draw_pair(demonstrations, stream)
        check_action(demonstrations, max(first, second), self.kind)
        permutation = np.arange(demonstrations.n_actions)
        permutation[[first, second]] = second, first
        return replace(demonstrations, actions=np.where(is_swapped, permutation[actions], actions))


def _draw_pair(demonstrations: Demonstrations, stream: np.random.Generator) -> list[int]:
    """Two actions at random, those that occur before those that do not."""
    shuffled = stream.permutation(demonstrations.n_actions)
    is_absent = ~np.isin(shuffled, demonstrations.actions)
    return shuffled[np.argsort(is_absent, kind="stable")[:2]].tolist()
