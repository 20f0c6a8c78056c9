"""Many small networks as one. Activations are (members, features, batch)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from usn.runtime.seeds import random_stream


class _Affine(torch.autograd.Function):
    """relu?(weight @ inputs + bias), with one activation-sized allocation in each direction."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor, rectify: bool) -> Tensor:
        outputs = torch.bmm(weight, inputs).add_(bias)
        ctx.save_for_backward(inputs, weight, outputs.relu_() if rectify else None)
        return outputs

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, Tensor, None]:
        inputs, weight, rectified = ctx.saved_tensors
        if rectified is not None:
            gradient = torch.ops.aten.threshold_backward(gradient, rectified, 0)
        to_inputs = torch.bmm(weight.mT, gradient) if ctx.needs_input_grad[0] else None
        return to_inputs, torch.bmm(gradient, inputs.mT), gradient.sum(-1, keepdim=True), None


class StackedLinear(nn.Module):
    """One linear layer for each seed, started as `nn.Linear` is, from that seed's own stream."""

    def __init__(self, n_inputs: int, n_outputs: int, seeds: Sequence[int], name: str) -> None:
        super().__init__()
        shape, bound = (n_outputs, n_inputs + 1), n_inputs**-0.5
        draws = [
            random_stream(seed, "weights", name).uniform(-bound, bound, shape) for seed in seeds
        ]
        initial = torch.from_numpy(np.stack(draws)).float()
        self.weight = nn.Parameter(initial[..., :-1].clone())
        self.bias = nn.Parameter(initial[..., -1:].clone())

    def forward(self, inputs: Tensor, rectify: bool = False) -> Tensor:
        return _Affine.apply(inputs, self.weight, self.bias, rectify)

    def dropout_passes(self, inputs: Tensor, masks: Tensor) -> Tensor:
        """(members, T, outputs, batch): the layer under each of (members, T, inputs) masks.

        Masking the weights, not the inputs, makes all T passes one small product.
        """
        thinned = self.weight.unsqueeze(1) * masks.unsqueeze(2)
        outputs = torch.bmm(thinned.flatten(1, 2), inputs).unflatten(1, thinned.shape[1:3])
        return outputs.add_(self.bias.unsqueeze(1))


class StackedMLP(nn.Module):
    """Linear layers of the given widths with ReLU between them, and after them if asked."""

    def __init__(
        self, widths: Sequence[int], seeds: Sequence[int], name: str, rectify_output: bool = False
    ) -> None:
        super().__init__()
        self.rectify_output = rectify_output
        self.layers = nn.ModuleList(
            StackedLinear(n_inputs, n_outputs, seeds, f"{name}.{depth}")
            for depth, (n_inputs, n_outputs) in enumerate(pairwise(widths))
        )

    def forward(self, inputs: Tensor) -> Tensor:
        for depth, layer in enumerate(self.layers, start=1):
            inputs = layer(inputs, rectify=self.rectify_output or depth < len(self.layers))
        return inputs
