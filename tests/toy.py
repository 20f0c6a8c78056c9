"""A tiny task with a known answer, and the shipped methods."""

import numpy as np
import yaml

from usn.config.base import merge
from usn.config.methods import MethodSettings, expand_methods
from usn.demonstrations import Demonstrations
from usn.project.folder import shipped_conf

N_ACTIONS = 3


def best_actions(observations):
    return observations[:, :N_ACTIONS].argmax(axis=1)


def toy_observations(n_rows, seed):
    return np.random.default_rng(seed).normal(3, 2, size=(n_rows, 4)).astype(np.float32)


def toy_demonstrations(n_rows=2000, episode_length=20, seed=0):
    """The right action is the largest of the first three features."""
    observations = toy_observations(n_rows, seed)
    is_last = np.arange(n_rows) % episode_length == episode_length - 1
    episodes = np.arange(n_rows) // episode_length
    return Demonstrations(
        observations=observations,
        actions=best_actions(observations),
        episodes=episodes,
        terminated=is_last & (episodes % 2 == 0),
        truncated=is_last & (episodes % 2 == 1),
        n_actions=N_ACTIONS,
        rewards=np.random.default_rng(seed).normal(size=n_rows),
    )


SHIPPED_METHODS = expand_methods(
    yaml.safe_load((shipped_conf() / "base/parameters_methods.yml").read_text())["methods"], {}
)


def small_method(name, **changes):
    """A shipped method at a budget that takes a fraction of a second."""
    budget = {"hidden": [16], "updates": 150, "learning_rate": 0.02, "early_stopping_below": 0}
    return MethodSettings(**merge(merge(SHIPPED_METHODS[name], {"training": budget}), changes))
