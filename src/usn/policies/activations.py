"""Activations and their gradients, in the quickest form that a processor has."""

from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

Activation = Literal["relu", "tanh"]


def activate(outputs: Tensor, activation: Activation | None) -> Tensor:
    """In place, and unseen by autograd."""
    if activation == "tanh" and outputs.is_cpu:
        # On AMD processors torch's takes eight times as long.
        np.tanh(values := outputs.numpy(), out=values)
        return outputs
    return getattr(outputs, f"{activation}_")() if activation else outputs


def through_activation(
    gradient: Tensor, activated: Tensor, activation: Activation, **out: Tensor
) -> Tensor:
    """The gradient before the activation, from that after it."""
    if activation == "relu":
        return torch.ops.aten.threshold_backward(gradient, activated, 0, **out)
    return torch.ops.aten.tanh_backward(gradient, activated, **out)


class _Tanh(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor) -> Tensor:
        outputs = activate(inputs.detach().clone(), "tanh")
        ctx.save_for_backward(outputs)
        return outputs

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return through_activation(gradient, ctx.saved_tensors[0], "tanh")


class QuickTanh(nn.Module):
    """`nn.Tanh` at the speed of `activate`. It too can be differentiated twice."""

    def forward(self, inputs: Tensor) -> Tensor:
        return _Tanh.apply(inputs)
