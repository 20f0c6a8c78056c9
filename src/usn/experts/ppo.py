"""PPO experts, through stable-baselines3."""

from functools import partial
from typing import Any, Literal

import torch
from torch import Tensor

from usn.config.tasks import EnvironmentSettings, PPOSettings
from usn.environments.factory import make_environment
from usn.experts.weights import ACTOR_LAYERS, policy_tensors

SAME_NAMES = {
    *("learning_rate", "gamma", "n_steps", "batch_size", "n_epochs"),
    *("gae_lambda", "ent_coef", "clip_range", "seed"),
}


class PPOTrainer:
    def __init__(
        self,
        environment: EnvironmentSettings,
        settings: PPOSettings,
        sees_frames: bool,
        device: torch.device,
    ) -> None:
        from usn.learners.stable_baselines import SideBySide, frame_network, make_ppo

        make = partial(make_environment, environment.id, environment.kwargs, for_expert=True)
        self.activation: Literal["relu", "tanh"] = "relu" if sees_frames else "tanh"
        self._model = make_ppo(
            SideBySide([make] * settings.n_envs),
            frame_network(settings.channels, settings.hidden)
            if sees_frames
            else {"net_arch": list(settings.hidden)},
            device=device,
            **settings.model_dump(include=SAME_NAMES),
        )

    def train_round(self, steps_done: int, steps: int, seed: int) -> int:
        self._model.set_random_seed(seed)
        self._model.learn(steps)
        return self._model.num_timesteps

    def policy_tensors(self) -> dict[str, Tensor]:
        return policy_tensors(self._model.policy.state_dict(), ACTOR_LAYERS)

    def state_dict(self) -> dict[str, Any]:
        return self._model.get_parameters()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._model.set_parameters(state)
