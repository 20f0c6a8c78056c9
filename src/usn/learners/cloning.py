"""Behavioural cloning, on which the other learners build."""

from collections.abc import Sequence
from typing import ClassVar, Literal

import torch
from torch import Tensor, nn

from usn.config.methods import MethodSettings
from usn.learners.batches import Batch
from usn.learners.own_objective import stack_objective
from usn.objectives.base import Loss
from usn.objectives.positive import CrossEntropy
from usn.policies.description import PolicyDescription
from usn.policies.network import PolicyNetwork
from usn.policies.stacked import StackedLinear
from usn.uncertainty.scores import dropout_variance

LARGEST_VARIANCE = 0.25


class Cloning(nn.Module):
    """Trains the policy network's logits with the method's objective. There is a member a seed."""

    needs_successors: ClassVar[bool] = False
    rule: ClassVar[Literal["greedy", "constrained"]] = "greedy"

    def __init__(
        self, method: MethodSettings, description: PolicyDescription, seeds: Sequence[int]
    ) -> None:
        super().__init__()
        self.method, self.updates_done = method, 0
        self.objective = stack_objective(method.objective, seeds)
        self.network = PolicyNetwork(description, seeds)

    def loss(self, batch: Batch) -> Loss:
        """What to minimise, with a value for each member."""
        features = self.network.encoder(batch.observations)
        logits = self.network.head(self.drop_out(features, batch))
        return self.imitation_loss(logits, features, batch)

    def before_training(self, n_rows: int) -> None:
        """Called once, for a learner that keeps something for each row."""

    def after_update(self, updates_done: int) -> None:
        """Called after each optimiser step."""

    def logits(self, observations: Tensor) -> Tensor:
        """(members, B, K), without dropout."""
        return self.network.head(self.network.encoder(observations)).mT

    def imitation_loss(self, logits: Tensor, features: Tensor, batch: Batch) -> Loss:
        """The objective on the head's (members, K, B) logits."""
        uncertainty = None
        if self.method.uses_mc_dropout:
            probabilities = self.dropout_passes(self.network.head, features, batch).softmax(-2)
            uncertainty = dropout_variance(probabilities.mT).mean(-1) / LARGEST_VARIANCE
        loss = self.objective(
            logits.mT, batch.actions, draws=batch.draws, dropout_uncertainty=uncertainty
        )
        if self.updates_done < self.method.training.warm_up * self.method.training.updates:
            return Loss(CrossEntropy()(logits.mT, batch.actions).total, loss.terms)
        return loss

    def drop_out(self, features: Tensor, batch: Batch) -> Tensor:
        if self.method.training.dropout == 0:
            return features
        return features * self._masks(batch, "dropout", *features.shape[1:])

    @torch.no_grad()
    def dropout_passes(self, head: StackedLinear, features: Tensor, batch: Batch) -> Tensor:
        """(members, T, K, B): a head's outputs under T dropout masks."""
        passes = self.method.training.dropout_passes
        return head.dropout_passes(
            features, self._masks(batch, "passes", passes, features.shape[1])
        )

    def _masks(self, batch: Batch, stream: str, *shape: int) -> Tensor:
        rate = self.method.training.dropout
        return batch.streams.uniform(stream, *shape).ge_(rate).div_(1 - rate)
