"""A stack of policy networks, each with a critic beside it."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn

from usn.learners.backpropagation import InPlaceMLP
from usn.learners.ppo.distributions import distribution_for
from usn.policies.convolutions import StackedConvolution
from usn.policies.description import PolicyDescription
from usn.policies.encoders import InputScaling
from usn.policies.network import PolicyNetwork
from usn.policies.stacked import StackedLinear
from usn.runtime.seeds import random_stream

# stable-baselines3's gains for orthogonal first weights.
HIDDEN_GAIN, ACTION_GAIN, VALUE_GAIN = 2**0.5, 0.01, 1.0


class ActorCritic(nn.Module):
    """The critic has an encoder of its own, unless a second one would be costly."""

    def __init__(
        self,
        description: PolicyDescription,
        seeds: Sequence[int],
        scaling: InputScaling,
        initial_std: float = 1.0,
    ) -> None:
        super().__init__()
        self.seeds, self.actor = seeds, PolicyNetwork(description, seeds)
        encoder, space = self.actor.encoder, description.observation_space
        encoder.set_scaling(scaling)
        layers = replace(description.layers, own=None)
        self.critic = None if encoder.is_costly else type(encoder)(space, layers, seeds, "critic")
        self.value_head = StackedLinear((self.critic or encoder).width, 1, seeds, "value")
        self.distribution = distribution_for(description.action_space, len(seeds), initial_std)
        self._activation = layers.activation
        self._start_orthogonal()

    def inputs(self, states: Tensor) -> Tensor:
        """(members, B, ...) states as the other methods take them."""
        return self.actor.encoder.for_stack(self.actor.encoder.prepare(states))

    def outputs(self, inputs: Tensor) -> Tensor:
        """(members, K, B)."""
        return self.actor.head(self.actor.encoder(inputs))

    def values(self, inputs: Tensor) -> Tensor:
        """(members, B). No gradient of theirs reaches the actor."""
        features = self.critic(inputs) if self.critic else self.actor.encoder(inputs).detach()
        return self.value_head(features).squeeze(1)

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Outputs and values together."""
        features = self.actor.encoder(inputs)
        values = self.value_head(self.critic(inputs) if self.critic else features)
        return self.actor.head(features), values.squeeze(1)

    def in_place(self) -> tuple[InPlaceMLP, InPlaceMLP] | None:
        """The actor and the critic for quicker learning, if they are plain networks on vectors."""
        if self.critic is None or self.actor.encoder.own:
            return None
        return (
            InPlaceMLP([*self.actor.encoder.trunk, self.actor.head], self._activation),
            InPlaceMLP([*self.critic.trunk, self.value_head], self._activation),
        )

    @property
    def diverged(self) -> Tensor:
        """(members,) whether any weight is not finite."""
        members = len(self.seeds)
        finite = [weights.reshape(members, -1).isfinite().all(1) for weights in self.parameters()]
        return ~torch.stack(finite).all(0).cpu()

    @torch.no_grad()
    def _start_orthogonal(self) -> None:
        gains: dict[nn.Module, float] = {self.actor.head: ACTION_GAIN, self.value_head: VALUE_GAIN}
        layers = [m for m in self.modules() if isinstance(m, StackedLinear | StackedConvolution)]
        for member, seed in enumerate(self.seeds):
            own_seed = int(random_stream(seed, "weights", "orthogonal").integers(2**31))
            generator = torch.Generator().manual_seed(own_seed)
            for layer in layers:
                nn.init.orthogonal_(layer.weight[member], gains.get(layer, HIDDEN_GAIN), generator)
                layer.bias[member] = 0
