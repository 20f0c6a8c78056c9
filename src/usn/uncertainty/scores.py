"""Uncertainty of single samples. These never see a sample's label."""

import math

import torch
from torch import Tensor


def entropy(probabilities: Tensor) -> Tensor:
    """(..., K) to (...), divided by log K so that it lies in [0, 1]."""
    return torch.special.entr(probabilities).sum(-1) / math.log(probabilities.shape[-1])


def max_prob(probabilities: Tensor) -> Tensor:
    """(..., K) to (...): one minus the largest probability."""
    return 1 - probabilities.amax(-1)


def bald(probabilities: Tensor) -> Tensor:
    """(..., T, B, K) dropout passes to (..., B): the entropy that is due to their disagreement."""
    return entropy(probabilities.mean(-3)) - entropy(probabilities).mean(-2)


def dropout_variance(probabilities: Tensor) -> Tensor:
    """(..., T, B, K) dropout passes to (..., B): the variance over passes, averaged over actions.

    It is at most 0.25.
    """
    passes = probabilities.mT
    return (passes - passes.mean(-3, keepdim=True)).square().mean((-3, -2))
