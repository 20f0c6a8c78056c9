"""Behavioural cloning, on which the other learners build."""

from collections.abc import Sequence
from typing import ClassVar, Literal

import torch
from torch import Tensor, nn

from usn.config.methods import MethodSettings
from usn.learners.batches import Batch
from usn.objectives.base import Loss
from usn.objectives.registry import build_objective
from usn.policies.convolutions import StackedConvNet, dqn_convolutions
from usn.policies.stacked import StackedLinear, StackedMLP
from usn.uncertainty.scores import dropout_variance

LARGEST_VARIANCE = 0.25


class Cloning(nn.Module):
    """A trunk and a head whose logits are trained with the method's objective.

    `shape` is that of one state: (features,), or (depth, H, W).
    """

    needs_successors: ClassVar[bool] = False
    rule: ClassVar[Literal["greedy", "constrained"]] = "greedy"

    def __init__(
        self, method: MethodSettings, shape: Sequence[int], n_actions: int, seeds: Sequence[int]
    ) -> None:
        super().__init__()
        self.method = method
        self.objective = build_objective(method.objective)
        hidden, convolutions = method.training.hidden, dqn_convolutions(method.training.channels)
        self.trunk = (
            StackedMLP((*shape, *hidden), seeds, "trunk", rectify_output=True)
            if len(shape) == 1
            else StackedConvNet(shape, convolutions, hidden, seeds, "trunk", rectify_output=True)
        )
        self.head = StackedLinear(hidden[-1], n_actions, seeds, "head")

    def loss(self, batch: Batch) -> Loss:
        features = self.trunk(batch.observations)
        return self.imitation_loss(self.head(self.drop_out(features, batch)), features, batch)

    def after_update(self, updates_done: int) -> None:
        """Called after each optimiser step."""

    def logits(self, observations: Tensor) -> Tensor:
        """(members, B, K), without dropout."""
        return self.head(self.trunk(observations)).mT

    def policy_layers(self) -> dict[str, nn.Module]:
        layers = {f"trunk.{i}": layer for i, layer in enumerate(self.trunk.layers)}
        if isinstance(self.trunk, StackedConvNet):
            layers |= {f"conv.{i}": layer for i, layer in enumerate(self.trunk.convolutions)}
        return layers | {"head": self.head}

    def policy_tensors(self) -> dict[str, Tensor]:
        """Copies of the weights, named as the policy format names them."""
        tensors = {}
        for name, layer in self.policy_layers().items():
            weights = layer.state_dict()
            tensors[f"{name}.weight"] = weights["weight"].clone()
            tensors[f"{name}.bias"] = weights["bias"].flatten(1).clone()
        return tensors

    def imitation_loss(self, logits: Tensor, features: Tensor, batch: Batch) -> Loss:
        """The objective on the head's (members, K, B) logits."""
        uncertainty = None
        if self.method.uses_mc_dropout:
            probabilities = self.dropout_passes(self.head, features, batch).softmax(-2)
            uncertainty = dropout_variance(probabilities.mT).mean(-1) / LARGEST_VARIANCE
        return self.objective(
            logits.mT, batch.actions, draws=batch.draws, dropout_uncertainty=uncertainty
        )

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
