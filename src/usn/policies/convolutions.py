"""Convolutions over (channels, H, W) images."""

from collections.abc import Iterable, Sequence
from math import prod
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from usn.policies.stacked import Seeds, first_weights

BRIGHTEST = 255
SMALLEST_FOR_WIDE_KERNELS = 36
SMALLEST_FOR_STRIDES = 16


class Convolution(NamedTuple):
    channels: int
    kernel: int
    stride: int

    def output_side(self, side: int) -> int:
        return max(0, (side - self.kernel) // self.stride + 1)


def dqn_convolutions(channels: Sequence[int]) -> list[Convolution]:
    """DQN's kernels and strides, for as many layers as there are `channels`."""
    return [Convolution(n, *k) for n, k in zip(channels, [(8, 4), (4, 2), (3, 1)], strict=False)]


def sized_for(shape: Sequence[int], layers: Sequence[Convolution]) -> list[Convolution]:
    """The layers that the image has room for. A small one, such as a grid, gets 3 x 3 kernels."""
    side, sized = min(shape[1:]), []
    is_small = side < SMALLEST_FOR_WIDE_KERNELS
    for layer in layers:
        if is_small:
            layer = Convolution(layer.channels, min(3, side), 1 + (side >= SMALLEST_FOR_STRIDES))
        if not (side := layer.output_side(side)):
            break
        sized.append(layer)
    return sized


def weight_shapes(shape: Sequence[int], layers: Sequence[Convolution]) -> list[tuple]:
    inputs = [shape[0], *(layer.channels for layer in layers)]
    return [(c.channels, n, c.kernel, c.kernel) for c, n in zip(layers, inputs, strict=False)]


def output_size(shape: Sequence[int], layers: Sequence[Convolution]) -> int:
    sides = shape[1:]
    for layer in layers:
        sides = [layer.output_side(side) for side in sides]
    return layers[-1].channels * prod(sides)


def as_pixels(images: Tensor) -> Tensor:
    """(..., C, H, W) as floats, laid out channels last, on which convolutions are fastest."""
    return images.movedim(-3, -1).contiguous().float().movedim(-1, -3)


def convolve(
    images: Tensor,
    layers: Iterable[tuple[Tensor, Tensor, int]],
    brightest: Tensor | float = BRIGHTEST,
) -> Tensor:
    """(B, C, H, W) pixels to (B, features), through each (weight, bias, stride) and ReLU."""
    maps = as_pixels(images)
    for depth, (weight, bias, stride) in enumerate(layers):
        # Scaling the first weights is much less work than scaling the pixels.
        scaled = weight / brightest if depth == 0 else weight
        maps = functional.conv2d(maps, scaled, bias, stride).relu_()
    return maps.flatten(1)


class StackedConvolution(nn.Module):
    """One layer's weights for each seed."""

    def __init__(self, shape: tuple, stride: int, seeds: Seeds, name: str) -> None:
        super().__init__()
        # He's scale: torch's default fades the faint differences between frames layer by layer.
        spread = (2 / prod(shape[1:])) ** 0.5
        weight = first_weights(shape, seeds, name, lambda own: own.normal(0, spread, shape))
        self.weight, self.stride = nn.Parameter(weight), stride
        self.bias = nn.Parameter(torch.zeros(weight.shape[:-3]))


class StackedConvNet(nn.ModuleList):
    """A convolution fills the processor by itself, so the members simply take turns."""

    def __init__(
        self, shape: Sequence[int], layers: Sequence[Convolution], seeds: Seeds, name: str
    ) -> None:
        super().__init__(
            StackedConvolution(own, layers[depth].stride, seeds, f"{name}.conv.{depth}")
            for depth, own in enumerate(weight_shapes(shape, layers))
        )
        self.width, self.is_stacked = output_size(shape, layers), seeds is not None

    def forward(self, images: Tensor, brightest: Tensor | float) -> Tensor:
        layers: list = list(self)
        if not self.is_stacked:
            return convolve(images, [(c.weight, c.bias, c.stride) for c in layers], brightest)
        features = [
            convolve(own, [(c.weight[member], c.bias[member], c.stride) for c in layers], brightest)
            for member, own in enumerate(images)
        ]
        return torch.stack(features).mT
