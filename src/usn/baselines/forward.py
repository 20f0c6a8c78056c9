"""Forward correction, with a noise matrix that is estimated from anchor points."""

from collections.abc import Sequence

import torch
from torch import Tensor

from usn.baselines.two_stages import TwoStages
from usn.config.methods import MethodSettings
from usn.learners.batches import Batch
from usn.objectives.base import Loss, at_action
from usn.policies.description import PolicyDescription


class ForwardCorrection(TwoStages):
    """From *Making Deep Neural Networks Robust to Label Noise: a Loss Correction Approach*.

    The first stage learns P(label | state). An action's anchor is a state where that is nearly at
    its highest, and the probabilities there are the action's row of the matrix T. The second stage
    minimises the cross-entropy of the policy's probabilities times T.

    Args:
        first_stage: its share of the updates.
        quantile: of an action's probability, at which its anchor is taken. A high one picks the
            network's own overconfidence, and so estimates too little noise.
    """

    seen: Tensor
    matrix: Tensor

    def __init__(
        self,
        method: MethodSettings,
        description: PolicyDescription,
        seeds: Sequence[int],
        first_stage: float = 0.3,
        quantile: float = 0.97,
    ) -> None:
        super().__init__(method, description, seeds, first_stage)
        self.quantile, size = quantile, description.n_actions
        shape = len(seeds), size, self.n_measured, method.training.batch_size
        self.register_buffer("seen", torch.zeros(shape))
        self.register_buffer("matrix", torch.eye(size).repeat(len(seeds), 1, 1))

    def loss(self, batch: Batch) -> Loss:
        probabilities = self.logits(batch.observations).mT.softmax(-2)
        if self.is_measuring:
            self.seen[:, :, self.updates_done % self.n_measured] = probabilities.detach()
        of_labels = at_action(self.matrix.mT @ probabilities, batch.actions)
        noise = 1 - self.matrix.diagonal(dim1=1, dim2=2).mean(-1)
        return Loss(-of_labels.clamp(min=1e-12).log().mean(-1), {"estimated_rate": noise})

    def after_update(self, updates_done: int) -> None:
        if updates_done == self.second_from:
            self.matrix = matrix_from_anchors(self.seen.flatten(2), self.quantile)


def matrix_from_anchors(probabilities: Tensor, quantile: float) -> Tensor:
    """(members, action, label), from the (members, label, N) probabilities of N states."""
    anchors = probabilities.argsort(-1)[..., round(quantile * (probabilities.shape[-1] - 1))]
    return probabilities.mT.take_along_dim(anchors[..., None], dim=1)
