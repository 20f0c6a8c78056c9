"""stable-baselines3's PPO, as both the experts and the adversarial generator use it."""

from typing import Any

import numpy as np

from usn.environments.atari import announce_actions
from usn.runtime import libraries  # noqa: F401  (before stable_baselines3, to keep it quiet)

# isort: split
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv

__all__ = ["ActorCriticPolicy", "BaseFeaturesExtractor", "SideBySide", "make_ppo"]


class SideBySide(DummyVecEnv):
    """Environments in this process; Atari games take their steps at the same time."""

    def step_async(self, actions: np.ndarray) -> None:
        super().step_async(actions)
        announce_actions(self.envs, actions.tolist())


class _PPO(PPO):
    @staticmethod
    def _wrap_env(env: Any, *_: Any, **__: Any) -> VecEnv:
        """States have their channels first, where it would guess from their shape."""
        return env


def make_ppo(
    policy: type[ActorCriticPolicy], envs: VecEnv, network: dict[str, Any], **settings: Any
) -> PPO:
    model = _PPO(policy, envs, policy_kwargs=network, **settings)
    model.set_logger(Logger(folder=None, output_formats=[]))
    return model
