"""What the generator is paid. The sign matters wherever the agent can end an episode."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from usn.config.adversarial import RewardForm


def shape_rewards(scores: Tensor, own: Callable[[Tensor], Tensor], form: RewardForm) -> Tensor:
    """The rewards of one rollout, from its scores and the method's `own` positive reward."""
    match form:
        case "own":
            return own(scores)
        case "centred":
            rewards = own(scores)
            return (rewards - rewards.mean()) / (rewards.std() + 1e-8)
        case "negative":
            return logsigmoid(scores)
        case "logit":
            return scores
        case "constant":
            return torch.ones_like(scores)
