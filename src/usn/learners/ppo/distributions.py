"""How a policy explores around its head's (members, K, B) outputs. The action space chooses."""

import math
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from usn.objectives.base import at_action
from usn.policies.heads import ContinuousHead, Head
from usn.spaces import ActionSpace


class Distribution(nn.Module):
    """Samples are (members, B), or (members, B, channels) on the scale of the outputs."""

    @abstractmethod
    def noise(self, streams: Sequence[np.random.Generator], *shape: int) -> np.ndarray:
        """(members, *shape) draws for `sample`."""

    @abstractmethod
    def sample(self, outputs: np.ndarray, noise: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def labels(self, samples: np.ndarray, head: Head) -> np.ndarray:
        """What the environment is given."""

    @abstractmethod
    def measure(self, outputs: Tensor, samples: Tensor) -> tuple[Tensor, Tensor]:
        """(members, B) log-probabilities, and (members,) mean entropies."""


class Categorical(Distribution):
    def noise(self, streams: Sequence[np.random.Generator], *shape: int) -> np.ndarray:
        return np.stack([stream.gumbel(size=shape) for stream in streams])

    def sample(self, outputs: np.ndarray, noise: np.ndarray) -> np.ndarray:
        return (outputs + noise).argmax(axis=1)

    def labels(self, samples: np.ndarray, head: Head) -> np.ndarray:
        return samples

    def measure(self, outputs: Tensor, samples: Tensor) -> tuple[Tensor, Tensor]:
        logs = outputs.log_softmax(1)
        return at_action(logs, samples), -(logs.exp() * logs).sum(1).mean(1)


class Gaussian(Distribution):
    """Each channel has a learned standard deviation, the same in every state."""

    def __init__(self, space: ActionSpace, members: int, std: float) -> None:
        super().__init__()
        self.log_std = nn.Parameter(torch.full((members, space.n, 1), math.log(std)))
        box = space.label_space
        assert isinstance(box, spaces.Box)
        self._bounds = box.low, box.high

    def noise(self, streams: Sequence[np.random.Generator], *shape: int) -> np.ndarray:
        return np.stack([stream.standard_normal(shape, np.float32) for stream in streams])

    def sample(self, outputs: np.ndarray, noise: np.ndarray) -> np.ndarray:
        return (outputs + np.exp(self.log_std.numpy(force=True)) * noise).swapaxes(1, 2)

    def labels(self, samples: np.ndarray, head: Head) -> np.ndarray:
        assert isinstance(head, ContinuousHead)
        mean, scale = (own.numpy(force=True)[:, None] for own in (head.mean, head.scale))
        # A member that has diverged plays on beside the others, and NaN could crash a simulator.
        return np.nan_to_num(mean + scale * samples).clip(*self._bounds)

    def measure(self, outputs: Tensor, samples: Tensor) -> tuple[Tensor, Tensor]:
        deviations = (samples.mT - outputs) / self.log_std.exp()
        log_width = (self.log_std + math.log(math.tau) / 2).sum(1)
        return -deviations.square().sum(1) / 2 - log_width, log_width[:, 0] + outputs.shape[1] / 2


def distribution_for(space: ActionSpace, members: int, std: float) -> Distribution:
    return Gaussian(space, members, std) if space.is_continuous else Categorical()
