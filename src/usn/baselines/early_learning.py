"""Early-learning regularisation (ELR)."""

from collections.abc import Sequence

import torch
from torch import Tensor

from usn.config.methods import MethodSettings
from usn.learners.batches import Batch
from usn.learners.cloning import Cloning
from usn.objectives.base import Loss
from usn.policies.description import PolicyDescription

MOST_AGREEMENT = 1 - 1e-4


class EarlyLearningRegularisation(Cloning):
    """From *Early-Learning Regularization Prevents Memorization of Noisy Labels*.

    It adds weight * log(1 - p . t) to the objective, where t is the running mean of the
    probabilities p that the network has given the same row.
    """

    targets: Tensor

    def __init__(
        self,
        method: MethodSettings,
        description: PolicyDescription,
        seeds: Sequence[int],
        weight: float = 3.0,
        momentum: float = 0.7,
    ) -> None:
        super().__init__(method, description, seeds)
        self.weight, self.momentum = weight, momentum

    def before_training(self, n_rows: int) -> None:
        members, n_actions = self.network.head.bias.shape
        self.register_buffer(
            "targets", self.network.head.bias.new_zeros(members, n_rows, n_actions)
        )

    def loss(self, batch: Batch) -> Loss:
        assert batch.rows is not None
        logits = self.logits(batch.observations)
        probabilities = logits.mT.softmax(-2).mT
        places = torch.arange(len(logits))[:, None], torch.from_numpy(batch.rows)
        targets = probabilities.detach().lerp(self.targets[places], self.momentum)
        self.targets[places] = targets
        agreement = (targets * probabilities).sum(-1).clamp(max=MOST_AGREEMENT)
        penalty = (1 - agreement).log().mean(-1)
        own = self.objective(logits, batch.actions, draws=batch.draws)
        return Loss(own.total + self.weight * penalty, own.terms | {"early_learning": penalty})
