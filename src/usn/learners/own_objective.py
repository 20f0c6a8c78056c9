"""A user's objective in a stack. It is written for one model, so each member calls its own."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from usn.config.objectives import ObjectiveSettings
from usn.errors import UsnError
from usn.objectives.base import Loss, Objective
from usn.objectives.registry import build_objective
from usn.policies.unstacked import OneEach


def stack_objective(settings: ObjectiveSettings, seeds: Sequence[int]) -> Objective:
    """An objective that says `stacks = True` takes every member's logits at once."""
    objective = build_objective(settings)
    if getattr(objective, "stacks", False) and hasattr(objective, "sample_losses"):
        return objective
    return EachMembersObjective(settings, seeds)


class EachMembersObjective(OneEach):
    def __init__(self, settings: ObjectiveSettings, seeds: Sequence[int]) -> None:
        super().__init__(lambda: build_objective(settings), seeds, "objective")
        self._kind = settings.kind

    def forward(self, logits: Tensor, actions: Tensor, **extras: Tensor | None) -> Loss:
        given = {name: extra for name, extra in extras.items() if extra is not None}
        losses = [
            self._checked(objective(own, labels, **dict(zip(given, rest, strict=True))))
            for objective, own, labels, *rest in self.in_turn(logits, actions, *given.values())
        ]
        terms = {
            name: torch.stack([torch.as_tensor(loss.terms[name]).float().mean() for loss in losses])
            for name in losses[0].terms
        }
        return Loss(torch.stack([loss.total for loss in losses]), terms)

    def sample_losses(self, logits: Tensor, actions: Tensor) -> Tensor:
        """For early stopping. Without such a method, every sample gets the loss of them all."""
        if not hasattr(self.copies[0], "sample_losses"):
            return self(logits, actions).total[:, None].expand(actions.shape[:2])
        turns = self.in_turn(logits, actions)
        return torch.stack([objective.sample_losses(*batch) for objective, *batch in turns])

    def _checked(self, loss: Any) -> Loss:
        if not (isinstance(loss, Loss) and isinstance(loss.total, Tensor)):
            raise UsnError(
                f"{self._kind} must return usn.objectives.Loss(tensor); got {type(loss).__name__}."
            )
        if loss.total.ndim:
            raise UsnError(
                f"{self._kind} must give one number for a batch; got shape "
                f"{tuple(loss.total.shape)}. Take its mean."
            )
        return loss
