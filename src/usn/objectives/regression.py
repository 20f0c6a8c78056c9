"""Losses for continuous actions, on (..., B, channels) outputs and actions."""

from torch import Tensor
from torch.nn import functional

from usn.config.objectives import HuberSettings, SquaredErrorSettings
from usn.errors import UsnError
from usn.objectives.positive import PositiveObjective


class SquaredError(SquaredErrorSettings, PositiveObjective):
    """The mean over channels of the squared error."""

    def sample_losses(self, logits: Tensor, actions: Tensor) -> Tensor:
        _check_shapes(logits, actions)
        return (logits - actions).square().mean(-1)


class Huber(HuberSettings, PositiveObjective):
    """The mean over channels of |e| - delta / 2, or of e^2 / (2 delta) within `delta`."""

    def sample_losses(self, logits: Tensor, actions: Tensor) -> Tensor:
        _check_shapes(logits, actions)
        losses = functional.smooth_l1_loss(logits, actions, reduction="none", beta=self.delta)
        return losses.mean(-1)


def _check_shapes(outputs: Tensor, actions: Tensor) -> None:
    """Broadcasting would quietly compare every output with every action."""
    if outputs.shape != actions.shape:
        raise UsnError(
            f"outputs of shape {tuple(outputs.shape)} need continuous actions of the same shape; "
            f"got {tuple(actions.shape)}."
        )
