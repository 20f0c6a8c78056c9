"""Stopping each member before it memorises a small file."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from usn.errors import UsnError
from usn.learners.batches import BatchSource
from usn.learners.cloning import Cloning
from usn.learners.data import Member
from usn.runtime.seeds import random_stream
from usn.spaces import ActionSpace

FOLDS = 5  # One of them is held out at a time.
SCORING_ROWS = 512
PATIENCE = 10  # checks without a new best


class Stopping:
    """Remembers each member's weights at its best update so far."""

    def __init__(self, members: Sequence[Member]) -> None:
        self.training_members = members
        self.state: dict[str, Any] = {
            "best_loss": torch.full((len(members),), torch.inf, dtype=torch.float64),
            "best_update": torch.zeros(len(members), dtype=torch.int64),
            "checks_since_best": torch.zeros(len(members), dtype=torch.int64),
            "best_tensors": {},
        }

    @property
    def all_stopped(self) -> bool:
        return bool((self.state["checks_since_best"] >= PATIENCE).all())

    def check(self, learner: Cloning, source: BatchSource, updates_done: int) -> dict[str, Tensor]:
        """Called after each block. Returns terms for the curves."""
        raise NotImplementedError

    def keep_if_best(self, losses: Tensor, learner: Cloning, updates_done: int) -> None:
        state = self.state
        # A stopped member stays stopped, so its result does not depend on who else is training.
        improved = (losses < state["best_loss"]) & (state["checks_since_best"] < PATIENCE)
        state["best_loss"][improved] = losses[improved]
        state["best_update"][improved] = updates_done
        state["checks_since_best"] = torch.where(improved, 0, state["checks_since_best"] + 1)
        for name, tensor in learner.network.tensors().items():
            state["best_tensors"].setdefault(name, tensor)[improved] = tensor[improved]


class HoldOut(Stopping):
    """Judges by the objective's own positive loss, on a fifth of each member's noisy rows."""

    def __init__(self, members: Sequence[Member], space: ActionSpace) -> None:
        shuffled = [_shuffled_rows(member) for member in members]
        held_out = [rows[: max(1, len(rows) // FOLDS)] for rows in shuffled]
        rest = zip(members, shuffled, held_out, strict=True)
        super().__init__([replace(own, rows=rows[len(out) :]) for own, rows, out in rest])
        self._held_out = _HeldOutRows(members, held_out, space)

    def check(self, learner: Cloning, source: BatchSource, updates_done: int) -> dict[str, Tensor]:
        by_row = learner.objective.sample_losses(*self._held_out.answers(learner, source))
        losses = self._held_out.sum(by_row) / self._held_out.counts
        self.keep_if_best(losses, learner, updates_done)
        return {"held_out_loss": losses.float()}


class CrossValidation(Stopping):
    """Trains a copy of each member for each fold, so that all its rows take part in the judging.

    Discrete actions are judged by the count of mistakes. On so few rows cross-entropy is ruled by
    one or two confident mistakes, and would stop at the first check even on clean labels.
    """

    def __init__(self, members: Sequence[Member], space: ActionSpace) -> None:
        copies, held_out = [], []
        for member in members:
            for fold in np.array_split(_shuffled_rows(member), FOLDS):
                copies.append(replace(member, rows=np.setdiff1d(member.allowed_rows, fold)))
                held_out.append(fold)
        super().__init__(copies)
        self._held_out, self._space = _HeldOutRows(copies, held_out, space), space

    @property
    def best_updates(self) -> Tensor:
        return self.state["best_update"][::FOLDS]

    def check(self, learner: Cloning, source: BatchSource, updates_done: int) -> dict[str, Tensor]:
        outputs, targets = self._held_out.answers(learner, source)
        if self._space.is_continuous:
            by_row = learner.objective.sample_losses(outputs, targets)
        else:
            by_row = outputs.argmax(-1) != targets
        totals = self._held_out.sum(by_row).view(-1, FOLDS).sum(-1)
        self.keep_if_best(totals.repeat_interleave(FOLDS), learner, updates_done)
        return {}


class StopAt(Stopping):
    """Trains on all the rows, and keeps each member's weights at an update chosen beforehand."""

    def __init__(self, members: Sequence[Member], updates: Tensor) -> None:
        super().__init__(members)
        self._updates = updates

    @property
    def all_stopped(self) -> bool:
        return bool((self.state["best_update"] >= self._updates.clamp(min=1)).all())

    def check(self, learner: Cloning, source: BatchSource, updates_done: int) -> dict[str, Tensor]:
        still_to_go = (self._updates - updates_done).clamp(min=0)
        self.keep_if_best(still_to_go.double(), learner, updates_done)
        return {}


class _HeldOutRows:
    """Members may hold out different numbers of rows; padding has weight 0."""

    def __init__(
        self, members: Sequence[Member], rows: Sequence[np.ndarray], space: ActionSpace
    ) -> None:
        self.counts = torch.tensor([len(own) for own in rows])
        most = int(self.counts.max())
        padded = [(m, np.resize(own, most)) for m, own in zip(members, rows, strict=True)]
        self._rows = np.stack([member.state_rows(own) for member, own in padded])
        self._weights = (torch.arange(most) < self.counts[:, None]).double()
        labels = np.stack([member.actions[own] for member, own in padded])
        self._actions = torch.from_numpy(labels.astype(space.label_dtype))

    @torch.no_grad()
    def answers(self, learner: Cloning, source: BatchSource) -> tuple[Tensor, Tensor]:
        """The network's outputs, and their targets."""
        pieces = np.array_split(self._rows, 1 + self._rows.shape[1] // SCORING_ROWS, axis=1)
        learner.eval()
        outputs = torch.cat([learner.logits(source.observations(rows)) for rows in pieces], 1)
        learner.train()
        return outputs, learner.network.head.targets(self._actions.to(outputs.device))

    def sum(self, by_row: Tensor) -> Tensor:
        return (by_row.detach().cpu() * self._weights).sum(-1)


def _shuffled_rows(member: Member) -> np.ndarray:
    if len(member.allowed_rows) < 2:
        raise UsnError("training needs at least 2 rows: one to learn from, one to hold out.")
    return random_stream(member.seed, "held_out").permutation(member.allowed_rows)
