"""The generator: PPO on the policy network itself, with a critic beside it."""

from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium as gym
import torch
from torch import Tensor, nn

from usn.config.adversarial import GeneratorSettings
from usn.learners.adversarial.environments import RewardlessEnvironments
from usn.learners.stable_baselines import ActorCriticPolicy, BaseFeaturesExtractor, make_ppo
from usn.policies.convolutions import StackedConvolution
from usn.policies.description import PolicyDescription
from usn.policies.encoders import Encoder, InputScaling
from usn.policies.network import PolicyNetwork
from usn.policies.policy import Policy
from usn.policies.stacked import StackedLinear

# stable-baselines3's gains for orthogonal first weights.
HIDDEN_GAIN, ACTION_GAIN, VALUE_GAIN = 2**0.5, 0.01, 1.0


class Generator:
    def __init__(
        self,
        environments: RewardlessEnvironments,
        settings: GeneratorSettings,
        description: PolicyDescription,
        scaling: InputScaling,
        seed: int,
        device: torch.device,
    ) -> None:
        network = {"description": description, "scaling": scaling, "seed": seed}
        options = settings.model_dump(exclude={"n_envs"})
        self.ppo = make_ppo(ActorCritic, environments, network, seed=seed, device=device, **options)
        assert isinstance(self.ppo.policy, ActorCritic)
        self.actor, self._description = self.ppo.policy.actor, description

    def start_from(self, clone: Policy) -> None:
        """Take a clone's weights as the actor's. The critic stays random."""
        self.actor.load_state_dict(clone.network.state_dict())

    def policy(self) -> Policy:
        """The actor as it stands. It is all NaN once any weight is, the critic's included."""
        tensors = self.actor.tensors()
        if self.has_diverged:
            tensors = {name: tensor * torch.nan for name, tensor in tensors.items()}
        return Policy(self._description, tensors)

    @property
    def has_diverged(self) -> bool:
        return not all(weights.isfinite().all() for weights in self.ppo.policy.parameters())


class ActorCritic(ActorCriticPolicy):
    """In stable-baselines3's terms, the encoders are its `mlp_extractor`."""

    def __init__(
        self,
        states: gym.Space,
        labels: gym.Space,
        schedule: Any,
        description: PolicyDescription,
        scaling: InputScaling,
        seed: int,
        use_sde: bool,
    ) -> None:
        self._parts = description, scaling, seed
        super().__init__(
            states, labels, schedule, features_extractor_class=Unchanged, normalize_images=False
        )

    def _build(self, lr_schedule: Any) -> None:
        description, scaling, seed = self._parts
        self.actor = PolicyNetwork(description, own_seed=seed)
        self.actor.encoder.set_scaling(scaling)
        encoders = Encoders(self.actor.encoder, description)
        self.mlp_extractor = encoders  # type: ignore[assignment]
        self.action_net = self.actor.head
        self.value_net = nn.Linear(encoders.width, 1)
        self.mlp_extractor.apply(partial(_start_orthogonal, gain=HIDDEN_GAIN))
        _start_orthogonal(self.action_net, ACTION_GAIN)
        self.init_weights(self.value_net, VALUE_GAIN)
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5)

    def extract_features(self, obs: Any, features_extractor: Any = None) -> Tensor:
        """Pixels stay bytes, which `convolve` reorders much faster than floats."""
        return obs


class Unchanged(BaseFeaturesExtractor):
    def __init__(self, space: gym.Space) -> None:
        super().__init__(space, features_dim=1)

    def forward(self, states: Tensor) -> Tensor:
        return states


class Encoders(nn.Module):
    """The critic has an encoder of its own, unless a second one would be costly."""

    def __init__(self, actor: Encoder, description: PolicyDescription) -> None:
        super().__init__()
        space, layers = description.observation_space, replace(description.layers, own=None)
        self.actor = actor
        self.critic = actor if actor.is_costly else type(actor)(space, layers, None, "critic")
        self.width = self.critic.width

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        features = self.forward_actor(states)
        return features, features if self.critic is self.actor else self.forward_critic(states)

    def forward_actor(self, states: Tensor) -> Tensor:
        return self.actor(self.actor.prepare(states))

    def forward_critic(self, states: Tensor) -> Tensor:
        return self.critic(self.actor.prepare(states))


def _start_orthogonal(layer: nn.Module, gain: float) -> None:
    if isinstance(layer, StackedLinear | StackedConvolution):
        nn.init.orthogonal_(layer.weight, gain)
        nn.init.zeros_(layer.bias)
