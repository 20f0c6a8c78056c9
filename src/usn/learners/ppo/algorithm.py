"""The update of *Proximal Policy Optimization Algorithms*, with stable-baselines3's choices."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from usn.config.adversarial import GeneratorSettings
from usn.config.tasks import PPOSettings
from usn.environments.lockstep import Lockstep
from usn.learners.ppo.actor_critic import ActorCritic
from usn.learners.ppo.rollout import Rollout, play
from usn.runtime.seeds import random_stream

VALUE_WEIGHT = 0.5
LONGEST_GRADIENT = 0.5
ADAM_EPSILON = 1e-5


class Samples(NamedTuple):
    """(members, B, ...) rows of a rollout."""

    states: Tensor
    samples: Tensor
    log_probabilities: Tensor
    advantages: Tensor
    returns: Tensor


class PPO:
    """Each member plays its own environments and draws from its own streams."""

    def __init__(
        self,
        network: ActorCritic,
        environments: Lockstep,
        settings: PPOSettings | GeneratorSettings,
    ) -> None:
        self.network, self._environments, self._settings = network, environments, settings
        self._weights = [weights for weights in network.parameters() if weights.requires_grad]
        self._device = self._weights[0].device
        self._in_place = network.in_place()
        self._optimiser = torch.optim.Adam(
            self._weights, settings.learning_rate, eps=ADAM_EPSILON, fused=True
        )

    @property
    def rollout_steps(self) -> int:
        """For each member."""
        return self._settings.n_steps * self._settings.n_envs

    def start_round(self, steps_done: int) -> None:
        """Take fresh episodes and streams, so that what follows depends on `state_dict()` alone."""
        self._streams = [random_stream(seed, "ppo", steps_done) for seed in self.network.seeds]
        self._environments.reset(self._streams)

    def scale_learning_rate(self, factor: float) -> None:
        self._optimiser.param_groups[0]["lr"] = factor * self._settings.learning_rate

    def play(self) -> Rollout:
        self.network.eval()
        return play(self.network, self._environments, self._settings.n_steps, self._streams)

    def learn(self, rollout: Rollout, critic_only: bool = False) -> Tensor:
        """Returns the (members,) entropy of the policies that played."""
        scored, entropy = self._score(rollout)
        self.network.train()
        for batch in self._batches(scored):
            for weights in self._weights:
                weights.grad = None
            self._find_gradients(batch, critic_only)
            self._clip_gradients()
            self._optimiser.step()
        return entropy

    def _find_gradients(self, batch: Samples, critic_only: bool) -> None:
        # Members share no weights, so a sum gives each the gradient of its own loss.
        inputs = self.network.inputs(batch.states)
        if critic_only:
            _value_loss(self.network.values(inputs), batch).sum().backward()
        elif self._in_place is None:
            outputs, values = self.network(inputs)
            self._loss(outputs, values, batch).sum().backward()
        else:
            outputs, values = ends = [own.forward(inputs) for own in self._in_place]
            self._loss(outputs, values.squeeze(1), batch).sum().backward()
            for own, end in zip(self._in_place, ends, strict=True):
                assert end.grad is not None
                own.backward(end.grad)

    def _loss(self, outputs: Tensor, values: Tensor, batch: Samples) -> Tensor:
        return self._policy_loss(outputs, batch) + _value_loss(values, batch)

    def _policy_loss(self, outputs: Tensor, batch: Samples) -> Tensor:
        """(members,) the clipped surrogate, less the bonus for entropy."""
        log_probabilities, entropy = self.network.distribution.measure(outputs, batch.samples)
        ratio, advantages = (log_probabilities - batch.log_probabilities).exp(), batch.advantages
        if advantages.shape[1] > 1:
            spread, mean = torch.std_mean(advantages, dim=1, keepdim=True)
            advantages = (advantages - mean) / (spread + 1e-8)
        clipped = ratio.clamp(1 - self._settings.clip_range, 1 + self._settings.clip_range)
        loss = -torch.minimum(ratio * advantages, clipped * advantages).mean(1)
        return loss - self._settings.ent_coef * entropy if self._settings.ent_coef else loss

    @torch.no_grad()
    def _score(self, rollout: Rollout) -> tuple[Samples, Tensor]:
        states, samples, stop_states = (
            torch.from_numpy(own).to(self._device)
            for own in (rollout.states, rollout.samples, rollout.stop_states)
        )
        network, rows = self.network, self._settings.batch_size
        pieces = [network(network.inputs(piece)) for piece in states.split(rows, 1)]
        outputs, values = (torch.cat(own, -1) for own in zip(*pieces, strict=True))
        log_probabilities, entropy = network.distribution.measure(outputs, samples)
        estimates = rollout.advantages(
            values.numpy(force=True),
            network.values(network.inputs(stop_states)).numpy(force=True),
            self._settings.gamma,
            self._settings.gae_lambda,
        )
        advantages = torch.from_numpy(estimates).to(self._device)
        return Samples(states, samples, log_probabilities, advantages, advantages + values), entropy

    def _batches(self, scored: Samples) -> Iterator[Samples]:
        members, count = scored.returns.shape
        columns, firsts = [own.flatten(0, 1) for own in scored], count * np.arange(members)
        for _ in range(self._settings.n_epochs):
            order = np.stack([stream.permutation(count) for stream in self._streams])
            rows = torch.from_numpy(order + firsts[:, None]).to(self._device)
            shuffled = [own[rows].split(self._settings.batch_size, 1) for own in columns]
            yield from map(Samples, *shuffled)

    def _clip_gradients(self) -> None:
        members = len(self.network.seeds)
        gradients = [w.grad.view(members, -1) for w in self._weights if w.grad is not None]
        lengths = torch.cat(gradients, 1).norm(dim=1, keepdim=True)
        shrinking = (LONGEST_GRADIENT / (lengths + 1e-6)).clamp_(max=1)
        for gradient in gradients:
            gradient.mul_(shrinking)

    def state_dict(self, members: list[int] | None = None) -> dict[str, Any]:
        """Of all the members, or of these."""

        def chosen(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
            return {name: t[members] if members and t.ndim else t for name, t in tensors.items()}

        optimiser = self._optimiser.state_dict()
        optimiser["state"] = {place: chosen(own) for place, own in optimiser["state"].items()}
        return {"network": chosen(self.network.state_dict()), "optimiser": optimiser}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.network.load_state_dict(state["network"])
        self._optimiser.load_state_dict(state["optimiser"])


def _value_loss(values: Tensor, batch: Samples) -> Tensor:
    return VALUE_WEIGHT * (values - batch.returns).square().mean(1)
