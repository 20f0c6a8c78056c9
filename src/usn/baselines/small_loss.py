"""Learning only from the rows with the smallest losses."""

from collections.abc import Sequence

import torch
from torch import Tensor

from usn.baselines.two_stages import TwoStages
from usn.config.methods import MethodSettings
from usn.learners.batches import Batch
from usn.objectives.base import Loss
from usn.objectives.usn import largest_share
from usn.policies.description import PolicyDescription
from usn.policies.network import PolicyNetwork
from usn.runtime.seeds import random_stream


class SmallLossSelection(TwoStages):
    """After a first stage on all the rows, each batch drops those with the largest losses.

    The published methods are told the noise rate. Here it is estimated: as the share of the labels
    that the network disagrees with at the end of the first stage.

    Args:
        first_stage: its share of the updates.
        forgetting: the share that is dropped, as a multiple of that estimate.
    """

    estimated_rate: Tensor

    def __init__(
        self,
        method: MethodSettings,
        description: PolicyDescription,
        seeds: Sequence[int],
        first_stage: float = 0.3,
        forgetting: float = 1.0,
    ) -> None:
        super().__init__(method, description, seeds, first_stage)
        self.forgetting = forgetting
        self.register_buffer("estimated_rate", torch.zeros(len(seeds)))

    def loss(self, batch: Batch) -> Loss:
        losses = self._own_losses(batch)
        return self._with_terms(self._mean_of_kept(losses, judged_by=losses))

    def _own_losses(self, batch: Batch) -> Tensor:
        logits = self.logits(batch.observations)
        if self.is_measuring:
            disagrees = logits.argmax(-1) != batch.actions
            self.estimated_rate += disagrees.float().mean(-1) / self.n_measured
        return self.objective.sample_losses(logits, batch.actions)

    def _mean_of_kept(self, losses: Tensor, judged_by: Tensor) -> Tensor:
        if self.is_in_first_stage:
            return losses.mean(-1)
        is_kept = 1 - largest_share(judged_by, self.forgetting * self.estimated_rate)
        return (losses * is_kept).sum(-1) / is_kept.sum(-1).clamp(min=1)

    def _with_terms(self, total: Tensor) -> Loss:
        return Loss(total, {"estimated_rate": self.estimated_rate.clone()})


class CoTeaching(SmallLossSelection):
    """Two networks choose each other's rows, and the first becomes the policy.

    From *Co-teaching: Robust Training of Deep Neural Networks with Extremely Noisy Labels*.
    """

    def __init__(
        self,
        method: MethodSettings,
        description: PolicyDescription,
        seeds: Sequence[int],
        first_stage: float = 0.3,
        forgetting: float = 1.0,
    ) -> None:
        super().__init__(method, description, seeds, first_stage, forgetting)
        others = [int(random_stream(seed, "partner").integers(2**32)) for seed in seeds]
        self.partner = PolicyNetwork(description, others)

    def loss(self, batch: Batch) -> Loss:
        logits = self.partner.head(self.partner.encoder(batch.observations)).mT
        own, partners = self._own_losses(batch), self.objective.sample_losses(logits, batch.actions)
        return self._with_terms(
            self._mean_of_kept(own, judged_by=partners)
            + self._mean_of_kept(partners, judged_by=own)
        )
