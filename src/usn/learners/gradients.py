"""From a batch to its loss, with the gradients left on the learner's weights."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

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
        return InPlaceGradients(learner)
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


class InPlaceGradients:
    """The same arithmetic for a ReLU network, in buffers that stay in the processor's cache."""

    def __init__(self, learner: Cloning) -> None:
        self._learner, size = learner, learner.method.training.batch_size
        layers = [*learner.network.encoder.trunk, learner.network.head]
        self._layers: list[tuple[Tensor, ...]] = []
        for layer in layers:
            weight, bias = layer.weight.detach(), layer.bias.detach().unsqueeze(-1)
            layer.weight.grad, layer.bias.grad = (
                torch.empty_like(weight),
                torch.empty_like(layer.bias),
            )
            outputs = weight.new_empty(*weight.shape[:2], size)
            self._layers.append((weight, bias, layer.weight.grad, layer.bias.grad, outputs))
        self._spare = {own[-1].shape: torch.empty_like(own[-1]) for own in self._layers[:-1]}

    def __call__(self, batch: Batch) -> Loss:
        values = [batch.observations]
        for depth, (weight, bias, _, _, outputs) in enumerate(self._layers, 1):
            torch.bmm(weight, values[-1], out=outputs).add_(bias)
            values.append(outputs.relu_() if depth < len(self._layers) else outputs)
        logits = values.pop().detach().requires_grad_()
        loss = self._learner.imitation_loss(logits, values[-1], batch)
        (gradient,) = torch.autograd.grad(loss.total.sum(), logits)
        for weight, _, of_weight, of_bias, _ in reversed(self._layers):
            inputs = values.pop()
            torch.bmm(gradient, inputs.mT, out=of_weight)
            torch.sum(gradient, -1, out=of_bias)
            if values:
                passed = torch.bmm(weight.mT, gradient, out=self._spare[inputs.shape])
                # The layer's inputs are needed no more, so their gradient takes their place.
                gradient = torch.ops.aten.threshold_backward(passed, inputs, 0, grad_input=inputs)
        return loss
