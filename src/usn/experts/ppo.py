"""PPO experts, through stable-baselines3. With continuous actions one plays its Gaussian's mean."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from usn.config.tasks import PPOSettings
from usn.environments.factory import Task
from usn.experts.weights import ACTOR_LAYERS, policy_tensors
from usn.policies.description import PolicyDescription
from usn.policies.heads import head_for

SAME_NAMES = {
    *("learning_rate", "gamma", "n_steps", "batch_size", "n_epochs"),
    *("gae_lambda", "ent_coef", "clip_range", "seed"),
}


class PPOTrainer:
    def __init__(
        self,
        task: Task,
        settings: PPOSettings,
        description: PolicyDescription,
        device: torch.device,
    ) -> None:
        from usn.experts.ppo_networks import ppo_network
        from usn.learners.stable_baselines import SideBySide, make_ppo

        policy, network = ppo_network(description)
        envs = SideBySide([partial(task.make, for_expert=True)] * settings.n_envs)
        options = settings.model_dump(include=SAME_NAMES)
        self._model = make_ppo(policy, envs, network, device=device, **options)
        self._scaling = head_for(task.action_space).no_scaling(task.action_space)

    def train_round(self, steps_done: int, steps: int, seed: int) -> int:
        self._model.set_random_seed(seed)
        self._model.learn(steps)
        return self._model.num_timesteps

    def policy_tensors(self) -> dict[str, Tensor]:
        return policy_tensors(self._model.policy.state_dict(), ACTOR_LAYERS) | self._scaling

    def state_dict(self) -> dict[str, Any]:
        return self._model.get_parameters()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._model.set_parameters(state)
