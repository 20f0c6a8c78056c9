"""The generator: PPO on the same network as the clone that it starts from."""

from typing import Any

import gymnasium as gym
import torch
from torch import Tensor, nn

from usn.config.adversarial import GeneratorSettings
from usn.experts.weights import ACTOR_LAYERS, policy_tensors, tensor_names
from usn.learners.adversarial.world import World
from usn.learners.stable_baselines import BaseFeaturesExtractor, frame_network, make_ppo
from usn.policies.policy import Policy, PolicyDescription


class Standardise(BaseFeaturesExtractor):
    def __init__(self, space: gym.Space, mean: Tensor, scale: Tensor) -> None:
        super().__init__(space, len(mean))
        self.mean, self.scale = mean, scale

    def forward(self, observations: Tensor) -> Tensor:
        return (observations - self.mean) / self.scale


class Generator:
    def __init__(
        self,
        world: World,
        settings: GeneratorSettings,
        description: PolicyDescription,
        scaling: dict[str, Tensor],
        seed: int,
        device: torch.device,
    ) -> None:
        network: dict[str, Any] = (
            frame_network(description.channels, description.hidden)
            if description.frame_shape
            else {
                "features_extractor_class": Standardise,
                "features_extractor_kwargs": scaling,
                "net_arch": list(description.hidden),
                "activation_fn": nn.ReLU if description.activation == "relu" else nn.Tanh,
            }
        )
        options = settings.model_dump(exclude={"n_envs"})
        self.ppo = make_ppo(world, network, seed=seed, device=device, **options)
        self._description, self._scaling = description, scaling

    def start_from(self, tensors: dict[str, Tensor]) -> None:
        """Take a clone's weights as the actor's. The critic stays random."""
        weights = self.ppo.policy.state_dict()
        for ours, theirs in tensor_names(weights, ACTOR_LAYERS).items():
            weights[theirs].copy_(tensors[ours])

    def policy(self) -> Policy:
        """The actor as it stands. It is all NaN once any weight is, the critic's included."""
        tensors = policy_tensors(self.ppo.policy.state_dict(), ACTOR_LAYERS) | self._scaling
        if self.has_diverged:
            tensors = {name: tensor * torch.nan for name, tensor in tensors.items()}
        return Policy(self._description, tensors)

    @property
    def has_diverged(self) -> bool:
        return not all(weights.isfinite().all() for weights in self.ppo.policy.parameters())
