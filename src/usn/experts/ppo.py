"""PPO experts. With continuous actions one plays its Gaussian's mean."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from usn.config.tasks import PPOSettings
from usn.environments.lockstep import Lockstep
from usn.learners.ppo.actor_critic import ActorCritic
from usn.learners.ppo.algorithm import PPO
from usn.policies.description import PolicyDescription
from usn.policies.encoders import InputScaling


class PPOTrainer:
    def __init__(
        self,
        environments: Lockstep,
        settings: PPOSettings,
        description: PolicyDescription,
        seeds: Sequence[int],
        device: torch.device,
        scaling: InputScaling,
    ) -> None:
        self._environments, self._settings = environments, settings
        self._description, self._device, self._scaling = description, device, scaling
        self._ppo = self._untrained(seeds)

    def keep(self, members: list[int]) -> None:
        """Go on with only these, each as it would have among them all."""
        state = self._ppo.state_dict(members)
        self._environments.shrink(len(members))
        self._ppo = self._untrained([self._ppo.network.seeds[member] for member in members])
        self._ppo.load_state_dict(state)

    def train_round(self, steps_done: int, steps: int, seed: int) -> int:
        self._ppo.start_round(steps_done)
        rollouts = -(-steps // self._ppo.rollout_steps)
        for _ in range(rollouts):
            self._ppo.learn(self._ppo.play())
        return rollouts * self._ppo.rollout_steps

    def policy_tensors(self, member: int = 0) -> dict[str, Tensor]:
        return {
            name: own[member].clone() for name, own in self._ppo.network.actor.tensors().items()
        }

    def state_dict(self) -> dict[str, Any]:
        return self._ppo.state_dict()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._ppo.load_state_dict(state)

    def _untrained(self, seeds: Sequence[int]) -> PPO:
        network = ActorCritic(self._description, seeds, self._scaling).to(self._device)
        return PPO(network, self._environments, self._settings)
