"""Uncertainty of single samples. These never see a label."""

from torch import Tensor


def dropout_variance(probabilities: Tensor) -> Tensor:
    """(..., T, B, K) dropout passes to (..., B): the variance over passes, averaged over actions.

    It is at most 0.25.
    """
    passes = probabilities.mT
    return (passes - passes.mean(-3, keepdim=True)).square().mean((-3, -2))
