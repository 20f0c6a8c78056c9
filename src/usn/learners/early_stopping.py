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

HELD_OUT_SHARE = 0.2
SCORING_ROWS = 512
PATIENCE = 10  # checks without a new best


class EarlyStopping:
    """Holds rows out for each member, and remembers the weights that did best on them.

    The judge is the objective's own positive loss, on labels as noisy as the rest.
    """

    def __init__(self, members: Sequence[Member], space: ActionSpace) -> None:
        allowed = [member.allowed_rows for member in members]
        if min(map(len, allowed)) < 2:
            raise UsnError("training needs at least 2 rows: one to learn from, one to hold out.")
        shuffled = [
            random_stream(member.seed, "held_out").permutation(rows)
            for member, rows in zip(members, allowed, strict=True)
        ]
        counts = np.array([max(1, int(HELD_OUT_SHARE * len(rows))) for rows in shuffled])
        self.training_members = [
            replace(member, rows=rows[count:])
            for member, rows, count in zip(members, shuffled, counts, strict=True)
        ]
        # Members may hold out different numbers of rows; padding has weight 0.
        held_out = [
            (m, np.resize(rows, counts.max())) for m, rows in zip(members, shuffled, strict=True)
        ]
        self._rows = np.stack([member.state_rows(rows) for member, rows in held_out])
        self._weights = torch.tensor((np.arange(counts.max()) < counts[:, None]) / counts[:, None])
        labels = np.stack([member.actions[rows] for member, rows in held_out])
        self._actions = torch.from_numpy(labels.astype(space.label_dtype))
        self.state: dict[str, Any] = {
            "best_loss": torch.full((len(members),), torch.inf, dtype=torch.float64),
            "best_update": torch.zeros(len(members), dtype=torch.int64),
            "checks_since_best": torch.zeros(len(members), dtype=torch.int64),
            "best_tensors": {},
        }

    @property
    def all_stopped(self) -> bool:
        return bool((self.state["checks_since_best"] >= PATIENCE).all())

    @torch.no_grad()
    def check(self, learner: Cloning, source: BatchSource, updates_done: int) -> Tensor:
        """Measure the held-out loss, and keep the weights of members that reached a new best."""
        pieces = np.array_split(self._rows, 1 + self._rows.shape[1] // SCORING_ROWS, axis=1)
        learner.eval()
        logits = torch.cat([learner.logits(source.observations(rows)) for rows in pieces], 1)
        targets = learner.network.head.targets(self._actions.to(logits.device))
        by_row = learner.objective.sample_losses(logits, targets)
        learner.train()
        losses = (by_row.cpu() * self._weights).sum(-1)
        state = self.state
        # A stopped member stays stopped, so its result does not depend on who else is training.
        improved = (losses < state["best_loss"]) & (state["checks_since_best"] < PATIENCE)
        state["best_loss"][improved] = losses[improved]
        state["best_update"][improved] = updates_done
        state["checks_since_best"] = torch.where(improved, 0, state["checks_since_best"] + 1)
        for name, tensor in learner.network.tensors().items():
            state["best_tensors"].setdefault(name, tensor)[improved] = tensor[improved]
        return losses.float()
