"""DQN and QR-DQN experts, through d3rlpy."""

from typing import Any

import torch
from torch import Tensor

from usn.config.tasks import DQNSettings
from usn.environments.factory import Task
from usn.errors import UsnError
from usn.experts.weights import policy_tensors
from usn.policies.convolutions import sized_for
from usn.policies.description import PolicyDescription
from usn.runtime.libraries import silence_d3rlpy

EPISODE_ARRAYS = ("observations", "actions", "rewards")


class DQNTrainer:
    def __init__(
        self,
        task: Task,
        settings: DQNSettings,
        description: PolicyDescription,
        device: torch.device,
    ) -> None:
        if task.observation_space.is_ram:
            raise UsnError(f"a {settings.kind} expert cannot read a console's RAM. Use ppo.")
        silence_d3rlpy()
        import d3rlpy

        self._settings, self._space = settings, task.observation_space
        self._env = task.make(for_expert=True)
        self._episodes: list[Any] = []
        encoder: Any = d3rlpy.models.VectorEncoderFactory(list(settings.hidden))
        scaler = None
        if shape := self._space.image_shape:
            if len(settings.hidden) > 1:
                raise UsnError("d3rlpy has one hidden layer on images. Set, say, `hidden: [512]`.")
            filters = [list(layer) for layer in sized_for(shape, description.layers.convolutions)]
            encoder = d3rlpy.models.PixelEncoderFactory(filters, settings.hidden[0])
            scaler = d3rlpy.preprocessing.PixelObservationScaler()
        d3rlpy.seed(settings.seed)
        self._algorithm: Any = d3rlpy.algos.DoubleDQNConfig(
            batch_size=settings.batch_size,
            learning_rate=settings.learning_rate,
            gamma=settings.gamma,
            target_update_interval=settings.target_interval,
            encoder_factory=encoder,
            observation_scaler=scaler,
            q_func_factory=d3rlpy.models.QRQFunctionFactory(n_quantiles=settings.quantiles)
            if settings.kind == "qr_dqn"
            else d3rlpy.models.MeanQFunctionFactory(),
        ).create(device=f"{device.type}:{device.index or 0}")
        self._algorithm.build_with_env(self._env)

    def train_round(self, steps_done: int, steps: int, seed: int) -> int:
        import d3rlpy

        settings = self._settings
        d3rlpy.seed(seed)
        self._env.reset(seed=seed)
        buffer = self._replay_buffer(steps)
        explorer = d3rlpy.algos.LinearDecayEpsilonGreedy(
            start_epsilon=self._epsilon(steps_done),
            end_epsilon=self._epsilon(steps_done + steps),
            duration=steps,
        )
        self._algorithm.fit_online(
            self._env,
            buffer,
            explorer,
            n_steps=steps,
            n_steps_per_epoch=steps,
            update_interval=settings.update_interval,
            logger_adapter=d3rlpy.logging.NoopAdapterFactory(),
            show_progress=False,
        )
        self._episodes = list(buffer.episodes)
        return steps

    def policy_tensors(self, member: int = 0) -> dict[str, Tensor]:
        weights = self._algorithm.impl.q_function[0].state_dict()
        tensors = policy_tensors(weights, ("_encoder.", "_fc."))
        if self._settings.kind == "qr_dqn":
            # The mean of an action's quantiles is linear, so it folds into the head.
            for name in ("head.weight", "head.bias"):
                tensors[name] = tensors[name].unflatten(0, (-1, self._settings.quantiles)).mean(1)
        return tensors

    def state_dict(self) -> dict[str, Any]:
        return {
            "modules": {name: module.state_dict() for name, module in self._modules().items()},
            "updates": self._algorithm.grad_step,
            "episodes": [
                ([torch.tensor(getattr(e, name)) for name in EPISODE_ARRAYS], bool(e.terminated))
                for e in self._episodes
            ],
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        from d3rlpy.dataset import Episode

        for name, module in self._modules().items():
            module.load_state_dict(state["modules"][name])
        self._algorithm.set_grad_step(state["updates"])
        self._episodes = [
            Episode(observations.numpy(), actions.numpy(), rewards.numpy(), terminated)
            for (observations, actions, rewards), terminated in state["episodes"]
        ]

    def _replay_buffer(self, steps: int) -> Any:
        """Rebuilt for each round, so that a resumed run samples what an unbroken one would."""
        from d3rlpy import dataset

        from usn.experts.frame_picker import frame_storage

        picker, writer = frame_storage(
            self._space, self._settings.return_steps, self._settings.gamma
        )
        return dataset.ReplayBuffer(
            dataset.FIFOBuffer(self._settings.buffer_size),
            picker,
            writer_preprocessor=writer,
            episodes=self._episodes,
            env=self._env,
            cache_size=steps + 1,  # The longest that an episode can be.
        )

    def _modules(self) -> dict[str, Any]:
        return self._algorithm.impl.modules.create_checkpointer("cpu:0").modules

    def _epsilon(self, step: int) -> float:
        progress = min(1.0, step / self._settings.exploration_steps)
        return 1 - progress * (1 - self._settings.final_epsilon)
