"""A stack of generators, each against its own discriminator, a round at a time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from usn.config.adversarial import AdversarialSettings
from usn.learners.adversarial.environments import RewardlessEnvironments
from usn.learners.adversarial.opponent import Opponent
from usn.learners.adversarial.pairs import PairSource
from usn.learners.ppo.actor_critic import ActorCritic
from usn.learners.ppo.algorithm import PPO
from usn.policies.description import PolicyDescription
from usn.policies.policy import PolicyStack
from usn.policies.unstacked import OneEach


class AdversarialLoop:
    def __init__(
        self,
        settings: AdversarialSettings,
        description: PolicyDescription,
        generators: ActorCritic,
        demonstrations: Sequence[PairSource],
        environments: RewardlessEnvironments,
    ) -> None:
        self._settings, self._description, self._environments = settings, description, environments
        self.generators, self._ppo = generators, PPO(generators, environments, settings.generator)
        own = zip(demonstrations, generators.seeds, strict=True)
        self.opponents = OneEach(
            lambda: Opponent(settings, *next(own)), generators.seeds, "discriminator"
        )
        self.steps = 0

    def rounds(self, advance: Callable[[int], None]) -> Iterator[list[dict[str, float]]]:
        """Play the rounds that remain, or until all have diverged.

        Yields each member's means of what a round measured. `advance` is told all their steps.
        """
        while self.steps < self._settings.steps and not self.generators.diverged.all():
            self._ppo.start_round(self.steps)
            end = min(self.steps + self._settings.round_steps, self._settings.steps)
            measured = []
            while self.steps < end:
                measured.append(self._play_and_learn())
                advance(len(self.generators.seeds) * self._ppo.rollout_steps)
            yield [pd.DataFrame(own).mean().to_dict() for own in zip(*measured, strict=True)]

    def policies(self) -> PolicyStack:
        """The actors as they stand. One is all NaN once any weight is, its critic's included."""
        tensors, diverged = self.generators.actor.tensors(), self.generators.diverged
        for tensor in tensors.values():
            if tensor.is_floating_point():
                tensor[diverged] = torch.nan
        members = tuple({"seed": seed} for seed in self.generators.seeds)
        return PolicyStack(self._description.model_copy(update={"members": members}), tensors)

    def _play_and_learn(self) -> list[dict[str, float]]:
        is_warming_up = self.steps < self._settings.critic_warm_up
        if self._settings.generator.schedule == "linear":
            self._ppo.scale_learning_rate(1 - self.steps / self._settings.steps)
        rollout, recorded = self._ppo.play(), self._environments.take_recorded_actions()
        self.steps += self._ppo.rollout_steps
        progress = min(1, self.steps / self._settings.steps)
        turns = self.opponents.in_turn(rollout.states, recorded)
        rewards, terms = zip(*[own.judge(*pairs, progress) for own, *pairs in turns], strict=True)
        entropies = self._ppo.learn(replace(rollout, rewards=np.stack(rewards)), is_warming_up)
        return [own | {"entropy": e} for own, e in zip(terms, entropies.tolist(), strict=True)]

    def state_dict(self) -> dict[str, Any]:
        return {
            "generators": self._ppo.state_dict(),
            "opponents": self.opponents.state_dict(),
            "optimisers": [own.optimiser.state_dict() for own in self.opponents.copies],
            "steps": self.steps,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._ppo.load_state_dict(state["generators"])
        self.opponents.load_state_dict(state["opponents"])
        for own, saved in zip(self.opponents.copies, state["optimisers"], strict=True):
            own.optimiser.load_state_dict(saved)
        self.steps = state["steps"]
