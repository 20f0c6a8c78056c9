"""Each method's discriminator: which pairs it draws, and which formula it applies to them."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from usn.config.adversarial import DiscriminatorSettings
from usn.errors import UsnError
from usn.learners.adversarial import losses
from usn.learners.adversarial.pairs import Pairs, PairScorer, PairSource
from usn.objectives.base import Loss
from usn.runtime.seeds import random_stream


class Discriminator(nn.Module):
    """GAIL's: tell the demonstrations from the agent's pairs by logistic regression."""

    def __init__(
        self, settings: DiscriminatorSettings, demonstrations: PairSource, seed: int
    ) -> None:
        super().__init__()
        self.settings, self.demonstrations = settings, demonstrations
        self.scorer = self.new_scorer()

    def new_scorer(self) -> PairScorer:
        data = self.demonstrations
        shape, is_continuous = data.at(data.rows[:1]).states.shape[1:], bool(data.action_scaling)
        return PairScorer(shape, data.n_actions, self.settings.hidden, is_continuous)

    def own_reward(self, scores: Tensor) -> Tensor:
        return softplus(scores)

    def loss(self, agent: Pairs, progress: float) -> Loss:
        """`progress` is the share of the steps that have been taken."""
        demonstrated = self.demonstrations.sample(self.settings.batch_size)
        loss = losses.logistic_loss(self.scorer(*demonstrated), self.scorer(*agent))
        return Loss(loss + self.penalty(self.scorer, demonstrated, agent), {})

    def penalty(
        self, function: Callable[..., Tensor], demonstrated: Pairs, agent: Pairs
    ) -> Tensor | float:
        if not (weight := self.settings.gradient_penalty):
            return 0.0
        between, one_sided = demonstrated.blend(agent), self.settings.one_sided_penalty
        return weight * losses.gradient_penalty(function, *between, one_sided=one_sided)


class RIL(Discriminator):
    """A symmetric loss; the demonstrations that the network itself doubts count as negatives."""

    def own_reward(self, scores: Tensor) -> Tensor:
        return losses.active_passive(-scores)

    def loss(self, agent: Pairs, progress: float) -> Loss:
        doubted = self.doubted(self.scorer, self.demonstrations)
        return self.loss_of(self.scorer, self.demonstrations, doubted, agent)

    @torch.no_grad()
    def doubted(self, labeller: PairScorer, source: PairSource) -> Pairs:
        pool = source.pool(self.settings.pool)
        return pool.take(losses.pseudo_negatives(labeller(*pool), self.settings.batch_size))

    def loss_of(self, scorer: PairScorer, source: PairSource, doubted: Pairs, agent: Pairs) -> Loss:
        demonstrated = source.sample(self.settings.batch_size)
        share = self.settings.pseudo_label_share
        loss = losses.ril_loss(scorer(*demonstrated), scorer(*agent), scorer(*doubted), share)
        terms = {"pseudo_negatives": torch.tensor(float(len(doubted.actions)))}
        return Loss(loss + self.penalty(scorer, demonstrated, agent), terms)


class CoRIL(RIL):
    """RIL_CO: two networks, each with half the demonstrations, find each other's negatives."""

    def __init__(
        self, settings: DiscriminatorSettings, demonstrations: PairSource, seed: int
    ) -> None:
        super().__init__(settings, demonstrations, seed)
        if len(demonstrations.rows) < 2:
            raise UsnError("ril_co needs at least 2 rows: one for each of its networks.")
        self.partner = self.new_scorer()
        self.own_half, self.partners_half = demonstrations.halves(random_stream(seed, "halves"))

    def loss(self, agent: Pairs, progress: float) -> Loss:
        by_partner = self.doubted(self.partner, self.partners_half)
        for_partner = self.doubted(self.scorer, self.own_half)
        own = self.loss_of(self.scorer, self.own_half, by_partner, agent)
        partners = self.loss_of(self.partner, self.partners_half, for_partner, agent)
        return Loss(own.total + partners.total, own.terms)


class SAIL(Discriminator):
    """A Wasserstein critic that weighs each demonstration by the reward that it already earns."""

    def own_reward(self, scores: Tensor) -> Tensor:
        return losses.sail_reward(scores)

    def critic(self, states: Tensor, actions: Tensor) -> Tensor:
        return self.own_reward(self.scorer(states, actions))

    def loss(self, agent: Pairs, progress: float) -> Loss:
        with torch.no_grad():
            pool = self.demonstrations.pool(self.settings.pool)
            threshold = losses.sail_threshold(self.critic(*pool), progress)
        demonstrated = self.demonstrations.sample(self.settings.batch_size)
        rewards = self.critic(*demonstrated)
        weights = losses.sail_weights(rewards, threshold, soft=self.settings.loss == "sail_soft")
        loss = losses.sail_loss(rewards, self.critic(*agent), weights)
        terms = {"demonstration_weight": weights.mean()}
        return Loss(loss + self.penalty(self.critic, demonstrated, agent), terms)


DISCRIMINATORS: dict[str, type[Discriminator]] = {
    "logistic": Discriminator,
    "ril": RIL,
    "ril_co": CoRIL,
    "sail_hard": SAIL,
    "sail_soft": SAIL,
}
