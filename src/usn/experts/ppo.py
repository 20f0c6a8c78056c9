"""PPO experts, through stable-baselines3."""

from typing import Any, Literal

from torch import Tensor

from usn.config.tasks import EnvironmentSettings, PPOSettings
from usn.environments.factory import make_environment
from usn.experts import libraries  # noqa: F401  (before stable_baselines3, to keep it quiet)
from usn.experts.weights import ACTOR_LAYERS, policy_tensors


class PPOTrainer:
    activation: Literal["relu", "tanh"] = "tanh"

    def __init__(self, environment: EnvironmentSettings, settings: PPOSettings) -> None:
        from stable_baselines3 import PPO
        from stable_baselines3.common.logger import Logger
        from stable_baselines3.common.vec_env import DummyVecEnv

        def make() -> Any:
            return make_environment(environment.id, environment.kwargs)

        same_names = {"learning_rate", "gamma", "n_steps", "batch_size", "n_epochs"}
        self._model = PPO(
            "MlpPolicy",
            DummyVecEnv([make] * settings.n_envs),
            policy_kwargs={"net_arch": list(settings.hidden)},
            seed=settings.seed,
            device="cpu",
            **settings.model_dump(include=same_names | {"gae_lambda", "ent_coef"}),
        )
        self._model.set_logger(Logger(folder=None, output_formats=[]))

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
