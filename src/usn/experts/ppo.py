"""PPO experts. With continuous actions one plays its Gaussian's mean."""

from typing import Any

import torch
from torch import Tensor

from usn.config.tasks import PPOSettings
from usn.environments.lockstep import Lockstep
from usn.learners.ppo.actor_critic import ActorCritic
from usn.learners.ppo.algorithm import PPO
from usn.policies.description import PolicyDescription


class PPOTrainer:
    def __init__(
        self,
        environments: Lockstep,
        settings: PPOSettings,
        description: PolicyDescription,
        device: torch.device,
    ) -> None:
        network = ActorCritic(description, [settings.seed], scaling={}).to(device)
        self._ppo = PPO(network, environments, settings)

    def train_round(self, steps_done: int, steps: int, seed: int) -> int:
        self._ppo.start_round(steps_done)
        rollouts = -(-steps // self._ppo.rollout_steps)
        for _ in range(rollouts):
            self._ppo.learn(self._ppo.play())
        return rollouts * self._ppo.rollout_steps

    def policy_tensors(self) -> dict[str, Tensor]:
        return {name: stacked[0] for name, stacked in self._ppo.network.actor.tensors().items()}

    def state_dict(self) -> dict[str, Any]:
        return self._ppo.state_dict()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._ppo.load_state_dict(state)
