"""Losses that push probability away from a rejected action. Scores are (..., K, B)."""

from torch import Tensor

from usn.objectives.base import at_action

SMALLEST_COMPLEMENT = 1e-5


def soft_nll(probabilities: Tensor, rejected: Tensor, smoothing: Tensor) -> Tensor:
    """-sum_k t_k log(1 - p_k), where t is the rejected action smoothed by (...) `smoothing`."""
    log_complement = (1 - probabilities).clamp(min=SMALLEST_COMPLEMENT).log()
    return -at_action(log_complement, rejected).lerp(log_complement.mean(-2), smoothing[..., None])


def pairwise_comparison(logits: Tensor, rejected: Tensor) -> Tensor:
    """Eq. 19 with the sigmoid loss."""
    margins = at_action(logits, rejected).unsqueeze(-2) - logits
    return margins.sigmoid().sum(-2) - 0.5  # The rejected action against itself gives 0.5.


def one_versus_all(logits: Tensor, rejected: Tensor) -> Tensor:
    """The one-versus-all loss of appendix H with the sigmoid loss."""
    losses = (-logits).sigmoid()
    own = at_action(losses, rejected)
    return (losses.sum(-2) - own) / (logits.shape[-2] - 1) + (1 - own)
