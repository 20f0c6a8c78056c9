"""Losses that pull probability towards the recorded action."""

from abc import abstractmethod
from typing import ClassVar

from torch import Tensor

from usn.config.objectives import CrossEntropySettings, GCESettings
from usn.objectives.base import Loss, at_action, log_probabilities_by_action


def generalised_cross_entropy(log_probability: Tensor, q: float) -> Tensor:
    """Eq. 8, from the log-probability of the label."""
    return (1 - (q * log_probability).exp()) / q


class PositiveObjective:
    """The mean of a per-sample loss."""

    stacks: ClassVar[bool] = True

    @abstractmethod
    def sample_losses(self, logits: Tensor, actions: Tensor) -> Tensor: ...

    def __call__(
        self,
        logits: Tensor,
        actions: Tensor,
        *,
        draws: Tensor | None = None,
        dropout_uncertainty: Tensor | None = None,
    ) -> Loss:
        positive = self.sample_losses(logits, actions).mean(-1)
        return Loss(positive, {"positive": positive})


class CrossEntropy(CrossEntropySettings, PositiveObjective):
    """Cross-entropy; `CrossEntropy(smoothing=0.1)` is label smoothing."""

    def sample_losses(self, logits: Tensor, actions: Tensor) -> Tensor:
        log_probabilities = log_probabilities_by_action(logits, actions)
        losses = -at_action(log_probabilities, actions)
        return (
            losses.lerp(-log_probabilities.mean(-2), self.smoothing) if self.smoothing else losses
        )


class GCE(GCESettings, PositiveObjective):
    """Generalised cross-entropy: cross-entropy as q nears 0, mean absolute error at 1."""

    def sample_losses(self, logits: Tensor, actions: Tensor) -> Tensor:
        log_probabilities = log_probabilities_by_action(logits, actions)
        return generalised_cross_entropy(at_action(log_probabilities, actions), self.q)
