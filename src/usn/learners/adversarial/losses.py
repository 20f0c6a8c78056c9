"""The discriminators' formulae. A score g is large for pairs that look demonstrated."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import softplus

FEWEST_PSEUDO_NEGATIVES = 2
SAIL_REWARD_RANGE = 5
SAIL_WARM_UP = 0.1  # as a share of the steps


def logistic_loss(demonstrated: Tensor, agent: Tensor) -> Tensor:
    """Eq. 10, with the paper's D = sigmoid(-g) as the chance that a pair is the agent's."""
    return softplus(-demonstrated).mean() + softplus(agent).mean()


def active_passive(scores: Tensor) -> Tensor:
    """RIL's symmetric loss l(g): normalised logistic plus sigmoid, with l(g) + l(-g) = 1."""
    logistic = softplus(-scores)
    return 0.5 * logistic / (logistic + softplus(scores)) + 0.5 * torch.sigmoid(-scores)


def pseudo_negatives(scores: Tensor, most: int) -> Tensor:
    """The places of the lowest scores below 0: demonstrations to be treated as not the expert's."""
    order = scores.argsort(stable=True)[:most]
    return order[scores[order] < 0]


def ril_loss(demonstrated: Tensor, agent: Tensor, pseudo: Tensor, share: float = 0.5) -> Tensor:
    positives, negatives = active_passive(demonstrated).mean(), active_passive(-agent).mean()
    if len(pseudo) < FEWEST_PSEUDO_NEGATIVES:
        return positives + negatives
    return positives + negatives.lerp(active_passive(-pseudo).mean(), share)


def sail_reward(scores: Tensor) -> Tensor:
    return SAIL_REWARD_RANGE * torch.sigmoid(scores)


def sail_threshold(rewards: Tensor, progress: float) -> Tensor:
    """K of Eq. 1: from the demonstrations' median reward toward their lowest, as training goes."""
    if progress < SAIL_WARM_UP:
        return rewards.new_tensor(-torch.inf)
    return rewards.quantile(0.5).lerp(rewards.min(), (progress - SAIL_WARM_UP) ** 3)


def sail_weights(rewards: Tensor, threshold: Tensor, soft: bool) -> Tensor:
    margins = rewards.detach() - threshold
    return torch.sigmoid(margins) if soft else (margins >= 0).float()


def sail_loss(demonstrated: Tensor, agent: Tensor, weights: Tensor) -> Tensor:
    """Eq. 1 and 2, on rewards. Their other terms do not depend on the network."""
    return agent.mean() - (weights * demonstrated).mean()


def gradient_penalty(
    function: Callable[..., Tensor], *inputs: Tensor, one_sided: bool = False
) -> Tensor:
    """The mean of (|gradient| - 1)^2, for a function with one value for each row of its inputs."""
    leaves = [tensor.detach().requires_grad_() for tensor in inputs]
    gradients = torch.autograd.grad(function(*leaves).sum(), leaves, create_graph=True)
    lengths = torch.cat([gradient.flatten(1) for gradient in gradients], dim=1).norm(dim=1)
    excess = lengths - 1
    return (excess.relu() if one_sided else excess).square().mean()
