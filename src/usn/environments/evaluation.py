"""Scoring a policy on episodes that nothing else has used."""

from collections.abc import Callable

import numpy as np

from usn.environments.rollouts import Actor, Simulator
from usn.runtime.seeds import episode_seeds


def evaluation_returns(
    simulator: Simulator,
    actor: Actor,
    seed: int,
    episodes: int,
    on_episode: Callable[[], None] = lambda: None,
) -> np.ndarray:
    """Actors that share a seed play the same episodes, so their differences are paired."""
    return simulator.returns(actor, episode_seeds("evaluation", seed, episodes), on_episode)
