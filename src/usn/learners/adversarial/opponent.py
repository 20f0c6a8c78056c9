"""One member's discriminator in training, and what it pays the generator."""

from dataclasses import replace

import numpy as np
import torch
from torch import nn

from usn.config.adversarial import AdversarialSettings
from usn.learners.adversarial.discriminators import DISCRIMINATORS
from usn.learners.adversarial.pairs import PairSource
from usn.learners.adversarial.rewards import shape_rewards


class Opponent(nn.Module):
    """It draws from torch's own generator, so the caller seeds that for each member in turn."""

    def __init__(
        self, settings: AdversarialSettings, demonstrations: PairSource, seed: int
    ) -> None:
        super().__init__()
        self._settings, own = settings, settings.discriminator
        self.discriminator = DISCRIMINATORS[own.loss](own, demonstrations, seed)
        self.optimiser = torch.optim.Adam(
            self.to(demonstrations.device).parameters(), own.learning_rate, fused=True
        )

    def judge(
        self, states: np.ndarray, actions: np.ndarray, progress: float
    ) -> tuple[np.ndarray, dict[str, float]]:
        """Learn from a rollout's pairs. Returns their rewards, and terms for the curves."""
        discriminator, own = self.discriminator, self._settings.discriminator
        self.agent = replace(
            discriminator.demonstrations,
            states=states,
            actions=actions,
            rows=np.arange(len(actions)),
        )
        for _ in range(own.updates):
            loss = discriminator.loss(self.agent.sample(own.batch_size), progress)
            self.optimiser.zero_grad()
            loss.total.backward()
            self.optimiser.step()
        scores = self.agent.map(discriminator.scorer)
        rewards = shape_rewards(scores, discriminator.own_reward, self._settings.reward)
        terms = {"discriminator_loss": loss.total, **loss.terms}
        terms["reward"] = discriminator.own_reward(scores).mean()
        return rewards.cpu().numpy(), {name: term.item() for name, term in terms.items()}
