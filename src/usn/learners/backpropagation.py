"""Autograd's arithmetic for a stack of plain networks, without its bookkeeping and allocations."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from usn.policies.activations import Activation, activate, through_activation
from usn.policies.stacked import StackedLinear


class _Layer(NamedTuple):
    parameters: tuple[nn.Parameter, nn.Parameter]
    weight: Tensor
    bias: Tensor
    of_weight: Tensor
    of_bias: Tensor


class InPlaceMLP:
    """Linear layers with an activation between them, run in buffers that stay in the cache.

    The layers' weights must from now on change only in place.
    """

    def __init__(self, layers: Sequence[StackedLinear], activation: Activation) -> None:
        self._activation = activation
        self._layers = [
            _Layer(
                (own.weight, own.bias),
                own.weight.detach(),
                own.bias.detach().unsqueeze(-1),
                torch.empty_like(own.weight),
                torch.empty_like(own.bias),
            )
            for own in layers
        ]
        self._values: list[Tensor] = []
        self._spare: dict[torch.Size, Tensor] = {}

    @property
    def features(self) -> Tensor:
        """What the last layer read in `forward`."""
        return self._values[-2]

    def forward(self, inputs: Tensor) -> Tensor:
        """The outputs, as a leaf of autograd's graph. The next call writes over them."""
        if not self._values or self._values[0].shape != inputs.shape:
            self._allocate(inputs)
        values = self._values
        values[0] = inputs
        for depth, layer in enumerate(self._layers, 1):
            torch.bmm(layer.weight, values[depth - 1], out=values[depth]).add_(layer.bias)
            activate(values[depth], self._activation if depth < len(self._layers) else None)
        return values[-1].detach().requires_grad_()

    def backward(self, gradient: Tensor) -> None:
        """From the outputs' gradient, leave each weight's in its `grad`."""
        for depth, layer in reversed(list(enumerate(self._layers))):
            inputs, (weight, bias) = self._values[depth], layer.parameters
            weight.grad = torch.bmm(gradient, inputs.mT, out=layer.of_weight)
            bias.grad = torch.sum(gradient, -1, out=layer.of_bias)
            if depth:
                passed = torch.bmm(layer.weight.mT, gradient, out=self._spare[inputs.shape])
                # The layer's inputs are needed no more, so their gradient takes their place.
                gradient = through_activation(passed, inputs, self._activation, grad_input=inputs)

    def _allocate(self, inputs: Tensor) -> None:
        size = inputs.shape[-1]
        outputs = [own.weight.new_empty(*own.weight.shape[:2], size) for own in self._layers]
        self._values = [inputs, *outputs]
        self._spare = {own.shape: torch.empty_like(own) for own in outputs[:-1]}
