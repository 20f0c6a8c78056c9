"""stable-baselines3's PPO, with networks that our policy format can hold."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from torch import Tensor, nn

from usn.environments.atari import announce_actions
from usn.policies.convolutions import convolve, dqn_convolutions, output_size, weight_shapes
from usn.runtime import libraries  # noqa: F401  (before stable_baselines3, to keep it quiet)

# isort: split
from stable_baselines3 import PPO
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv


class SideBySide(DummyVecEnv):
    """Environments in this process; Atari games take their steps at the same time."""

    def step_async(self, actions: np.ndarray) -> None:
        super().step_async(actions)
        announce_actions(self.envs, actions.tolist())


class FrameFeatures(BaseFeaturesExtractor):
    """The convolutions and hidden layers of a policy on frames, shared by actor and critic."""

    def __init__(self, space: gym.Space, channels: Sequence[int], hidden: Sequence[int]) -> None:
        super().__init__(space, hidden[-1])
        assert space.shape is not None
        layers = dqn_convolutions(channels)
        self.convolutions = nn.ModuleList(
            nn.Conv2d(shape[1], layer.channels, layer.kernel, layer.stride)
            for shape, layer in zip(weight_shapes(space.shape, layers), layers, strict=True)
        )
        self.dense = nn.Sequential()
        for n_inputs, width in zip(
            (output_size(space.shape, layers), *hidden), hidden, strict=False
        ):
            self.dense.extend([nn.Linear(n_inputs, width), nn.ReLU()])

    def forward(self, frames: Tensor) -> Tensor:
        layers: list = list(self.convolutions)
        return self.dense(convolve(frames, [(c.weight, c.bias, c.stride) for c in layers]))


class FramePolicy(ActorCriticPolicy):
    """Leaves the pixels as bytes, which `convolve` reorders much faster than floats."""

    def extract_features(self, obs: Any, features_extractor: Any = None) -> Tensor:
        return self.features_extractor(obs)


def frame_network(channels: Sequence[int], hidden: Sequence[int]) -> dict[str, Any]:
    """The `policy_kwargs` for frames."""
    return {
        "features_extractor_class": FrameFeatures,
        "features_extractor_kwargs": {"channels": channels, "hidden": hidden},
        "net_arch": [],
        "normalize_images": False,
    }


def make_ppo(envs: VecEnv, network: dict[str, Any], **settings: Any) -> PPO:
    sees_frames = network.get("features_extractor_class") is FrameFeatures
    model = PPO(
        FramePolicy if sees_frames else "MlpPolicy", envs, policy_kwargs=network, **settings
    )
    model.set_logger(Logger(folder=None, output_formats=[]))
    return model
