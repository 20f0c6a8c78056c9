"""Scoring a policy on episodes that nothing else has used."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from usn.config.tasks import EnvironmentSettings
from usn.environments.rollouts import Actor, Simulator
from usn.seeds import episode_seeds


def evaluation_returns(simulator: Simulator, actor: Actor, seed: int, episodes: int) -> np.ndarray:
    """Actors that share a seed play the same episodes, so their differences are paired."""
    return simulator.returns(actor, episode_seeds("evaluation", seed, episodes))


def named_environment(env_id: str, saved: Mapping[str, Any] | None) -> EnvironmentSettings:
    """The task of that name, with the arguments saved in a file that was made on the same one."""
    return EnvironmentSettings(
        id=env_id, kwargs=saved["kwargs"] if saved and saved["id"] == env_id else {}
    )
