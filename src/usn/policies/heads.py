"""From features to an action. The action space chooses the head."""

from abc import abstractmethod
from collections.abc import Iterable
from typing import ClassVar

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor

from usn.policies.scaling import Scaling
from usn.policies.stacked import Seeds, StackedLinear
from usn.spaces import ActionSpace


class Head(StackedLinear):
    """A linear layer, and what its outputs mean. `OUTPUTS` names what a policy answers with."""

    OUTPUTS: ClassVar[tuple[str, ...]]

    @abstractmethod
    def choose(self, outputs: Tensor) -> tuple[Tensor, ...]:
        """A single network's (B, K) outputs to labels, and then the rest of `OUTPUTS`."""

    @abstractmethod
    def actions(self, labels: Tensor) -> Tensor:
        """As the environment takes them."""

    def fit_scaling(self, labels: Iterable[np.ndarray]) -> None:
        """Before training, from the labels that each member will learn from."""

    def targets(self, labels: Tensor) -> Tensor:
        """Labels, by member and then by row, as an objective compares them with the outputs."""
        return labels


class CategoricalHead(Head):
    """A score for each label."""

    OUTPUTS = ("actions", "probabilities")

    def __init__(self, width: int, space: ActionSpace, seeds: Seeds, name: str) -> None:
        values = torch.tensor(space.values)  # First, since it refuses a space that is too large.
        super().__init__(width, space.n, seeds, name)
        self._values = None if space.counts_from_zero else values

    def choose(self, outputs: Tensor) -> tuple[Tensor, ...]:
        return outputs.argmax(-1), outputs.softmax(-1)

    def actions(self, labels: Tensor) -> Tensor:
        return labels if self._values is None else self._values[labels]


class ContinuousHead(Head):
    """A standardised value for each channel, so that channels count alike whatever their units.

    The action is `mean + scale * output`, clipped to the space's bounds.
    """

    OUTPUTS = ("actions",)
    mean: Tensor
    scale: Tensor

    def __init__(self, width: int, space: ActionSpace, seeds: Seeds, name: str) -> None:
        super().__init__(width, space.n, seeds, name)
        self.register_buffer("mean", torch.zeros_like(self.bias))
        self.register_buffer("scale", torch.ones_like(self.bias))
        box = space.label_space
        assert isinstance(box, spaces.Box)
        self._bounds = torch.tensor(box.low), torch.tensor(box.high)
        self._shape, self._is_whole = space.shape, np.issubdtype(space.gym.dtype, np.integer)

    def choose(self, outputs: Tensor) -> tuple[Tensor, ...]:
        channels = (self.mean + self.scale * outputs).clamp(*self._bounds)
        return (channels.round() if self._is_whole else channels,)

    def actions(self, labels: Tensor) -> Tensor:
        return labels.reshape(-1, *self._shape)

    def fit_scaling(self, labels: Iterable[np.ndarray]) -> None:
        for member, own in enumerate(labels):
            scaling = Scaling.of(own)
            self.mean[member] = torch.from_numpy(scaling.mean)
            # Scale 0 makes a channel that never moves come out exactly.
            self.scale[member] = torch.from_numpy(scaling.scale * (np.ptp(own, axis=0) > 0))

    def targets(self, labels: Tensor) -> Tensor:
        mean, scale = self.mean.unsqueeze(-2), self.scale.unsqueeze(-2)
        return (labels - mean) / scale.where(scale > 0, 1)


def head_for(space: ActionSpace) -> type[CategoricalHead | ContinuousHead]:
    return ContinuousHead if space.is_continuous else CategoricalHead
