"""The environment as an online learner meets it: with no reward, and perhaps with noise."""

from collections.abc import Sequence

import numpy as np

from usn.config.adversarial import AdversarialSettings
from usn.environments.factory import Task
from usn.environments.lockstep import Lockstep, Step
from usn.noise.base import LiveNoise


class RewardlessEnvironments(Lockstep):
    """Every reward is 0. Keeps the actions as recorded, as the discriminators will see them."""

    def __init__(
        self,
        task: Task,
        members: int,
        settings: AdversarialSettings,
        noises: Sequence[LiveNoise] | None = None,
    ) -> None:
        super().__init__(task, members, settings.generator.n_envs)
        self._stored = task.observation_space.stored
        self._noises = None if settings.agent_noise == "none" else noises
        self._executes_noise = settings.agent_noise == "executed"
        self._recorded: list[np.ndarray] = []

    def reset(self, streams: Sequence[np.random.Generator]) -> None:
        super().reset(streams)
        self._streams = [stream.spawn(1)[0] for stream in streams]
        self._previous = np.full(self.shape, -1)

    def step(self, labels: np.ndarray) -> Step:
        recorded = labels
        if self._noises:
            turns = self._noises, self.states, labels, self._previous, self._streams
            recorded = np.stack(
                [
                    noise(self._stored(states), own, previous, stream)
                    for noise, states, own, previous, stream in zip(*turns, strict=True)
                ]
            )
        self._recorded.append(recorded)
        step = super().step(recorded if self._executes_noise else labels)
        if self._noises:
            self._previous = np.where(step.ended, -1, recorded)
        return step._replace(rewards=np.zeros_like(step.rewards))

    def take_recorded_actions(self) -> np.ndarray:
        """All since the last call, in the order of a rollout's rows."""
        recorded, self._recorded = np.concatenate(self._recorded, axis=1), []
        return recorded
