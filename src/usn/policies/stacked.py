"""Many small networks as one, whose activations are (members, features, batch).

Without seeds a layer is a single one, blank until it is loaded, and takes (batch, features).
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from usn.policies.activations import Activation, activate, through_activation
from usn.runtime.seeds import random_stream

Seeds = Sequence[int] | None


def first_weights(
    shape: tuple[int, ...], seeds: Seeds, name: str, draw: Callable[[np.random.Generator], Any]
) -> Tensor:
    """Each member's `draw` from its seed's own stream."""
    if seeds is None:
        return torch.empty(shape)
    draws = [draw(random_stream(seed, "weights", name)) for seed in seeds]
    return torch.from_numpy(np.stack(draws)).float()


class _Affine(torch.autograd.Function):
    """activation(weight @ inputs + bias), with one activation-sized allocation each way."""

    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor, activation: Activation | None
    ) -> Tensor:
        outputs = activate(torch.bmm(weight, inputs).add_(bias.unsqueeze(-1)), activation)
        ctx.save_for_backward(inputs, weight, outputs if activation else None)
        ctx.activation = activation
        return outputs

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, Tensor, None]:
        inputs, weight, activated = ctx.saved_tensors
        if ctx.activation:
            gradient = through_activation(gradient, activated, ctx.activation)
        to_inputs = torch.bmm(weight.mT, gradient) if ctx.needs_input_grad[0] else None
        return to_inputs, torch.bmm(gradient, inputs.mT), gradient.sum(-1), None


class StackedLinear(nn.Module):
    """One linear layer for each seed, started as `nn.Linear` is."""

    def __init__(self, n_inputs: int, n_outputs: int, seeds: Seeds, name: str) -> None:
        super().__init__()
        self.is_stacked = seeds is not None
        shape, bound = (n_outputs, n_inputs + 1), n_inputs**-0.5
        both = first_weights(shape, seeds, name, lambda own: own.uniform(-bound, bound, shape))
        weight, bias = both[..., :-1], both[..., -1]
        # Copying blank weights would touch memory that a file's word alone has asked for.
        own = torch.clone if self.is_stacked else torch.empty_like
        self.weight, self.bias = nn.Parameter(own(weight)), nn.Parameter(own(bias))

    def forward(self, inputs: Tensor, activation: Activation | None = None) -> Tensor:
        if self.is_stacked:
            return _Affine.apply(inputs, self.weight, self.bias, activation)
        outputs = functional.linear(inputs, self.weight, self.bias)
        return getattr(outputs, activation)() if activation else outputs

    def dropout_passes(self, inputs: Tensor, masks: Tensor) -> Tensor:
        """(members, T, outputs, batch): the layer under each of (members, T, inputs) masks.

        Masking the weights, not the inputs, makes all T passes one small product.
        """
        thinned = self.weight.unsqueeze(1) * masks.unsqueeze(2)
        outputs = torch.bmm(thinned.flatten(1, 2), inputs).unflatten(1, thinned.shape[1:3])
        return outputs.add_(self.bias[:, None, :, None])


class StackedMLP(nn.ModuleList):
    """Linear layers of the given widths with an activation between them, and after if asked."""

    def __init__(
        self,
        widths: Sequence[int],
        seeds: Seeds,
        name: str,
        activation: Activation = "relu",
        activate_output: bool = False,
    ) -> None:
        super().__init__(
            StackedLinear(n_inputs, n_outputs, seeds, f"{name}.{depth}")
            for depth, (n_inputs, n_outputs) in enumerate(pairwise(widths))
        )
        self._activations = [
            *[activation] * (len(self) - 1),
            activation if activate_output else None,
        ]

    def forward(self, inputs: Tensor) -> Tensor:
        for layer, activation in zip(self, self._activations, strict=False):
            inputs = layer(inputs, activation)
        return inputs
