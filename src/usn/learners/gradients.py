"""From a batch to its loss, with the gradients left on the learner's weights."""

from collections.abc import Callable

import torch
from torch import nn

from usn.learners.backpropagation import InPlaceMLP
from usn.learners.batches import Batch
from usn.learners.cloning import Cloning
from usn.objectives.base import Loss
from usn.policies.encoders import VectorEncoder

Gradients = Callable[[Batch], Loss]


def gradients_for(learner: Cloning) -> Gradients:
    """By hand for plain cloning of vectors, which is most of the work, and else by autograd."""
    encoder, training = learner.network.encoder, learner.method.training
    is_plain = type(learner) is Cloning and type(encoder) is VectorEncoder and learner.method.clones
    if is_plain and not (
        encoder.own or training.dropout or isinstance(learner.objective, nn.Module)
    ):
        return in_place(learner)
    return by_autograd(learner)


def by_autograd(learner: Cloning) -> Gradients:
    weights = list(learner.parameters())

    def gradients(batch: Batch) -> Loss:
        loss = learner.loss(batch)
        for own in weights:
            own.grad = None
        # Members share no weights, so the sum gives each the gradient of its own loss.
        loss.total.sum().backward()
        return loss

    return gradients


def in_place(learner: Cloning) -> Gradients:
    network = InPlaceMLP([*learner.network.encoder.trunk, learner.network.head], "relu")

    def gradients(batch: Batch) -> Loss:
        logits = network.forward(batch.observations)
        loss = learner.imitation_loss(logits, network.features, batch)
        network.backward(*torch.autograd.grad(loss.total.sum(), logits))
        return loss

    return gradients
