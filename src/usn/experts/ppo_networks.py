"""The networks that stable-baselines3 trains for an expert, in shapes that a policy can hold."""

from typing import Any

import gymnasium as gym
from torch import Tensor, nn

from usn.learners.stable_baselines import ActorCriticPolicy, BaseFeaturesExtractor
from usn.policies.convolutions import convolve, output_size, sized_for, weight_shapes
from usn.policies.description import PolicyDescription
from usn.policies.encoders import Layers


class ImageFeatures(BaseFeaturesExtractor):
    """The convolutions and hidden layers of a policy on images, shared by actor and critic."""

    def __init__(self, space: gym.Space, layers: Layers) -> None:
        super().__init__(space, layers.hidden[-1])
        assert space.shape is not None
        sized = sized_for(space.shape, layers.convolutions)
        self.convolutions = nn.ModuleList(
            nn.Conv2d(shape[1], layer.channels, layer.kernel, layer.stride)
            for shape, layer in zip(weight_shapes(space.shape, sized), sized, strict=True)
        )
        self.dense, widths = nn.Sequential(), (output_size(space.shape, sized), *layers.hidden)
        for n_inputs, width in zip(widths, layers.hidden, strict=False):
            self.dense.extend([nn.Linear(n_inputs, width), nn.ReLU()])

    def forward(self, images: Tensor) -> Tensor:
        layers: list = list(self.convolutions)
        return self.dense(convolve(images, [(c.weight, c.bias, c.stride) for c in layers]))


class ImagePolicy(ActorCriticPolicy):
    """Leaves the pixels as bytes, which `convolve` reorders much faster than floats."""

    def extract_features(self, obs: Any, features_extractor: Any = None) -> Tensor:
        return self.features_extractor(obs)


def ppo_network(description: PolicyDescription) -> tuple[type[ActorCriticPolicy], dict[str, Any]]:
    """The policy's class and its `policy_kwargs`."""
    if not description.observation_space.is_image:
        return ActorCriticPolicy, {"net_arch": list(description.hidden)}
    return ImagePolicy, {
        "features_extractor_class": ImageFeatures,
        "features_extractor_kwargs": {"layers": description.layers},
        "net_arch": [],
        "normalize_images": False,
    }
