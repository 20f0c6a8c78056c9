"""Convolutions over stacks of frames."""

from collections.abc import Iterable, Sequence
from math import prod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from usn.policies.stacked import StackedMLP
from usn.runtime.seeds import random_stream

BRIGHTEST = 255


class Convolution(NamedTuple):
    channels: int
    kernel: int
    stride: int


def dqn_convolutions(channels: Sequence[int]) -> list[Convolution]:
    """DQN's kernels and strides, for as many layers as there are `channels`."""
    return [Convolution(n, *k) for n, k in zip(channels, [(8, 4), (4, 2), (3, 1)], strict=False)]


def weight_shapes(frame_shape: Sequence[int], layers: Sequence[Convolution]) -> list[tuple]:
    inputs = [frame_shape[0], *(layer.channels for layer in layers)]
    return [(c.channels, n, c.kernel, c.kernel) for c, n in zip(layers, inputs, strict=False)]


def output_size(frame_shape: Sequence[int], layers: Sequence[Convolution]) -> int:
    sides = frame_shape[1:]
    for layer in layers:
        sides = [max(0, (side - layer.kernel) // layer.stride + 1) for side in sides]
    return layers[-1].channels * prod(sides)


def as_pixels(frames: Tensor) -> Tensor:
    """(..., depth, H, W) as floats, laid out depth last, on which convolutions are fastest."""
    return frames.movedim(-3, -1).contiguous().float().movedim(-1, -3)


def convolve(frames: Tensor, layers: Iterable[tuple[Tensor, Tensor, int]]) -> Tensor:
    """(B, depth, H, W) pixels to (B, features), through each (weight, bias, stride) and ReLU."""
    maps = as_pixels(frames)
    for depth, (weight, bias, stride) in enumerate(layers):
        # Scaling the first weights is much less work than scaling the pixels.
        scaled = weight / BRIGHTEST if depth == 0 else weight
        maps = functional.conv2d(maps, scaled, bias, stride).relu_()
    return maps.flatten(1)


class StackedConvolution(nn.Module):
    """One layer's weights for each seed, from that seed's own stream."""

    def __init__(self, shape: tuple, stride: int, seeds: Sequence[int], name: str) -> None:
        super().__init__()
        # He's scale: torch's default fades the faint differences between frames layer by layer.
        spread = (2 / prod(shape[1:])) ** 0.5
        draws = [random_stream(seed, "weights", name).normal(0, spread, shape) for seed in seeds]
        self.weight = nn.Parameter(torch.from_numpy(np.stack(draws)).float())
        self.bias = nn.Parameter(torch.zeros(len(seeds), shape[0]))
        self.stride = stride


class StackedConvNet(StackedMLP):
    """Convolutions and then linear layers, for (members, B, depth, H, W) uint8 frames.

    A convolution fills the processor by itself, so the members simply take turns.
    """

    def __init__(
        self,
        frame_shape: Sequence[int],
        convolutions: Sequence[Convolution],
        widths: Sequence[int],
        seeds: Sequence[int],
        name: str,
        rectify_output: bool = False,
    ) -> None:
        n_features = output_size(frame_shape, convolutions)
        super().__init__((n_features, *widths), seeds, name, rectify_output)
        self.convolutions = nn.ModuleList(
            StackedConvolution(shape, convolutions[depth].stride, seeds, f"{name}.conv.{depth}")
            for depth, shape in enumerate(weight_shapes(frame_shape, convolutions))
        )

    def forward(self, inputs: Tensor) -> Tensor:
        layers: list = list(self.convolutions)
        features = [
            convolve(frames, [(c.weight[member], c.bias[member], c.stride) for c in layers])
            for member, frames in enumerate(inputs)
        ]
        return super().forward(torch.stack(features).mT)
