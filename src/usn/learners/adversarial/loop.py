"""One generator against one discriminator, a round at a time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from usn.config.adversarial import AdversarialSettings
from usn.learners.adversarial.discriminators import DISCRIMINATORS
from usn.learners.adversarial.environments import RewardlessEnvironments
from usn.learners.adversarial.generator import Generator
from usn.learners.adversarial.pairs import PairSource
from usn.learners.adversarial.rewards import shape_rewards
from usn.runtime.seeds import random_stream


class AdversarialLoop:
    def __init__(
        self,
        settings: AdversarialSettings,
        generator: Generator,
        demonstrations: PairSource,
        environments: RewardlessEnvironments,
        seed: int,
    ) -> None:
        self._settings, self._environments, self._seed = settings, environments, seed
        self._demonstrations, place = demonstrations, demonstrations.device
        self.generator = generator
        own = settings.discriminator
        self.discriminator = DISCRIMINATORS[own.loss](own, demonstrations, seed).to(place)
        self._optimiser = torch.optim.Adam(
            self.discriminator.parameters(), own.learning_rate, fused=True
        )
        self.steps = 0

    def rounds(self, advance: Callable[[int], None]) -> Iterator[dict[str, float]]:
        """Play the rounds that remain, or until the generator diverges, reporting their steps."""
        while self.steps < self._settings.steps and not self.generator.has_diverged:
            before = self.steps
            try:
                measured = self._play_round()
            except ValueError:
                # torch refuses to sample from NaN. That is this member's result, not a fault.
                if not self.generator.has_diverged:
                    raise
                measured = {}
            advance(self.steps - before)
            yield measured

    def _play_round(self) -> dict[str, float]:
        """Train from fresh episodes and streams, so that a round depends on `state_dict()` alone.

        Returns the means of what its rollouts measured.
        """
        ppo, settings = self.generator.ppo, self._settings
        ppo.set_random_seed(int(random_stream(self._seed, "round", self.steps).integers(2**31)))
        end = min(self.steps + settings.round_steps, settings.steps)
        # The loop of `PPO.learn`, with the discriminator between a rollout and its update.
        _, callback = ppo._setup_learn(end - self.steps)
        measured = []
        while self.steps < end:
            ppo.collect_rollouts(self._environments, callback, ppo.rollout_buffer, ppo.n_steps)
            self.steps += ppo.n_steps * ppo.n_envs
            rollout = self.last_rollout = self._rollout_pairs()
            terms = self._train_discriminator(rollout)
            terms["reward"] = self._pay(rollout)
            ppo.train()
            entropy = -ppo.logger.name_to_value["train/entropy_loss"]
            measured.append(terms | {"entropy": entropy})
        return {str(name): float(mean) for name, mean in pd.DataFrame(measured).mean().items()}

    def _rollout_pairs(self) -> PairSource:
        actions = self._environments.take_recorded_actions().ravel()
        states = self.generator.ppo.rollout_buffer.observations
        return replace(
            self._demonstrations,
            states=states.reshape(len(actions), *states.shape[2:]),
            actions=actions,
            rows=np.arange(len(actions)),
        )

    def _train_discriminator(self, rollout: PairSource) -> dict[str, float]:
        own, progress = self._settings.discriminator, min(1, self.steps / self._settings.steps)
        for _ in range(own.updates):
            loss = self.discriminator.loss(rollout.sample(own.batch_size), progress)
            self._optimiser.zero_grad()
            loss.total.backward()
            self._optimiser.step()
        terms = {"discriminator_loss": loss.total, **loss.terms}
        return {name: term.item() for name, term in terms.items()}

    @torch.no_grad()
    def _pay(self, rollout: PairSource) -> float:
        """Put the discriminator's rewards into PPO's rollout. Returns the mean of its own form."""
        ppo, own = self.generator.ppo, self.discriminator.own_reward
        scores, buffer = rollout.map(self.discriminator.scorer), ppo.rollout_buffer
        rewards = shape_rewards(scores, own, self._settings.reward)
        # Added, because the buffer holds the value of what a time limit cut off.
        buffer.rewards += rewards.cpu().numpy().reshape(buffer.rewards.shape)
        last_values = ppo.policy.predict_values(torch.as_tensor(ppo._last_obs, device=ppo.device))
        buffer.compute_returns_and_advantage(last_values, np.asarray(ppo._last_episode_starts))
        return own(scores).mean().item()

    def state_dict(self) -> dict[str, Any]:
        return {
            "generator": self.generator.ppo.get_parameters(),
            "discriminator": self.discriminator.state_dict(),
            "optimiser": self._optimiser.state_dict(),
            "steps": self.steps,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.generator.ppo.set_parameters(state["generator"])
        self.discriminator.load_state_dict(state["discriminator"])
        self._optimiser.load_state_dict(state["optimiser"])
        self.steps = state["steps"]
