"""The environment as an online learner meets it: with no reward, and perhaps with noise."""

from collections.abc import Sequence

import numpy as np

from usn.config.adversarial import AdversarialSettings
from usn.environments.factory import Task
from usn.learners.stable_baselines import SideBySide
from usn.noise.kinds import LiveNoise
from usn.runtime.seeds import random_stream

# All that PPO needs from a step's info. The rest may hold the score.
KEPT_INFO = ("terminal_observation", "TimeLimit.truncated")


class RewardlessEnvironments(SideBySide):
    """Every reward is 0. Keeps the actions as recorded, as the discriminator will see them."""

    def __init__(
        self,
        task: Task,
        settings: AdversarialSettings,
        noise: LiveNoise | None,
    ) -> None:
        super().__init__([task.make] * settings.generator.n_envs)
        self._stored = task.observation_space.stored
        self._noise = None if settings.agent_noise == "none" else noise
        self._executes_noise = settings.agent_noise == "executed"
        self._recorded: list[np.ndarray] = []

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        self._stream = random_stream(seed or 0, "agent_noise")
        return super().seed(seed)

    def reset(self) -> np.ndarray:
        self._states = np.asarray(super().reset())
        self._previous = np.full(self.num_envs, -1)
        return self._states

    def step_async(self, actions: np.ndarray) -> None:
        recorded = actions
        if self._noise:
            recorded = self._noise(
                self._stored(self._states), actions, self._previous, self._stream
            )
        self._recorded.append(recorded)
        super().step_async(recorded if self._executes_noise else actions)

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict]]:
        states, _, ended, infos = super().step_wait()
        self._states, self._previous = np.asarray(states), np.where(ended, -1, self._recorded[-1])
        kept = [{key: info[key] for key in KEPT_INFO if key in info} for info in infos]
        return self._states, np.zeros(self.num_envs, np.float32), ended, kept

    def take_recorded_actions(self) -> np.ndarray:
        """(steps, environments): all since the last call."""
        recorded, self._recorded = np.stack(self._recorded), []
        return recorded
