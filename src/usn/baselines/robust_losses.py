"""Losses that add reverse cross-entropy, which is bounded, to one that learns quickly."""

from dataclasses import dataclass
from math import log

from torch import Tensor

from usn.objectives.base import at_action, log_probabilities_by_action
from usn.objectives.positive import PositiveObjective

LOG_OF_ZERO = log(1e-4)  # Both papers' A, as their authors' code has it.


def reverse_cross_entropy(log_likelihood: Tensor) -> Tensor:
    return LOG_OF_ZERO * (log_likelihood.exp() - 1)


@dataclass(frozen=True)
class SymmetricCE(PositiveObjective):
    """alpha CE + beta RCE, from *Symmetric Cross Entropy for Robust Learning with Noisy Labels*."""

    alpha: float = 0.1
    beta: float = 1.0

    def sample_losses(self, logits: Tensor, actions: Tensor) -> Tensor:
        log_likelihood = at_action(log_probabilities_by_action(logits, actions), actions)
        return self.beta * reverse_cross_entropy(log_likelihood) - self.alpha * log_likelihood


@dataclass(frozen=True)
class NormalisedCEWithReverseCE(PositiveObjective):
    """alpha NCE + beta RCE, from *Normalized Loss Functions for Deep Learning with Noisy Labels*.

    NCE is the label's cross-entropy as a share of the sum over all the labels.
    """

    alpha: float = 1.0
    beta: float = 1.0

    def sample_losses(self, logits: Tensor, actions: Tensor) -> Tensor:
        log_probabilities = log_probabilities_by_action(logits, actions)
        log_likelihood = at_action(log_probabilities, actions)
        normalised = log_likelihood / log_probabilities.sum(-2)
        return self.alpha * normalised + self.beta * reverse_cross_entropy(log_likelihood)
