"""Scoring a policy on episodes that nothing else has used."""

import numpy as np

from usn.environments.rollouts import Actor, Simulator
from usn.runtime.seeds import episode_seeds


def evaluation_returns(simulator: Simulator, actor: Actor, seed: int, episodes: int) -> np.ndarray:
    """Actors that share a seed play the same episodes, so their differences are paired."""
    return simulator.returns(actor, episode_seeds("evaluation", seed, episodes))
