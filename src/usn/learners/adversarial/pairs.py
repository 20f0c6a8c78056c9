"""State-action pairs as a discriminator reads them, and the network that scores them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from usn.policies.activations import QuickTanh
from usn.policies.convolutions import Convolution, output_size, sized_for
from usn.policies.scaling import Scaling
from usn.spaces.frames import StateArray

# The discriminator of the gail_atari code that the paper builds on.
CONVOLUTIONS = [Convolution(16, *layer) for layer in [(7, 3), (5, 2), (3, 1), (3, 1)]]
SCORING_ROWS = 256


class Pairs(NamedTuple):
    """Scaled states, and one-hot or scaled actions, so that two batches can be blended."""

    states: Tensor
    actions: Tensor

    def take(self, rows: Tensor) -> "Pairs":
        return Pairs(self.states[rows], self.actions[rows])

    def blend(self, other: "Pairs") -> "Pairs":
        """A random point between each pair and its counterpart."""
        shares = torch.rand(len(self.actions), 1, device=self.actions.device)
        state_shares = shares.reshape(-1, *[1] * (self.states.ndim - 1))
        return Pairs(
            self.states.lerp(other.states, state_shares), self.actions.lerp(other.actions, shares)
        )


@dataclass(frozen=True, eq=False)
class PairSource:
    """The demonstrations, or one rollout.

    Attributes:
        rows: those that may be sampled.
        bounded: scales states. A poor agent strays far enough to saturate a network.
        action_scaling: for continuous actions.
    """

    states: StateArray
    actions: np.ndarray
    rows: np.ndarray
    n_actions: int
    bounded: Callable[[Tensor], Tensor]
    device: torch.device
    action_scaling: Scaling | None = None

    def at(self, rows: np.ndarray) -> Pairs:
        states = self.bounded(torch.from_numpy(self.states[rows]).to(self.device))
        if self.action_scaling:
            scaled = self.action_scaling.apply(self.actions[rows])
            return Pairs(states, torch.from_numpy(scaled).to(self.device))
        actions = torch.from_numpy(self.actions[rows]).to(self.device, torch.int64)
        return Pairs(states, functional.one_hot(actions, self.n_actions).float())

    @torch.no_grad()
    def map(self, function: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
        """`function` of every pair, a few at a time."""
        pieces = np.array_split(self.rows, 1 + len(self.rows) // SCORING_ROWS)
        return torch.cat([function(*self.at(rows)) for rows in pieces])

    def sample(self, count: int) -> Pairs:
        """With replacement, so one short episode is enough."""
        return self.at(self.rows[torch.randint(len(self.rows), (count,)).numpy()])

    def pool(self, count: int) -> Pairs:
        """A sample, or every row if there are no more than that."""
        return self.sample(count) if len(self.rows) > count else self.at(self.rows)

    def halves(self, stream: np.random.Generator) -> list["PairSource"]:
        return [
            replace(self, rows=rows) for rows in np.array_split(stream.permutation(self.rows), 2)
        ]


class PairScorer(nn.Module):
    """g(s, a), from a tanh network.

    It has an output for each discrete action. Given one as an input instead, it would first learn
    which actions are common, and the bounded losses would saturate on that before they saw states.
    """

    def __init__(
        self, shape: Sequence[int], n_actions: int, hidden: Sequence[int], is_continuous: bool
    ) -> None:
        super().__init__()
        self.encoder, self.layers = nn.Sequential(), nn.Sequential()
        self._is_continuous, width = is_continuous, shape[0]
        if len(shape) > 1:
            layers = sized_for(shape, CONVOLUTIONS)
            for layer in layers:
                self.encoder.extend([nn.Conv2d(width, *layer), nn.LeakyReLU()])
                width = layer.channels
            width = output_size(shape, layers)
        widths = (width + n_actions * is_continuous, *hidden)
        for n_inputs, n_outputs in pairwise(widths):
            self.layers.extend([nn.Linear(n_inputs, n_outputs), QuickTanh()])
        self.head = nn.Linear(hidden[-1], 1 if is_continuous else n_actions)

    def forward(self, states: Tensor, actions: Tensor) -> Tensor:
        outputs = self.head(self._hidden(states, actions))
        return outputs.squeeze(1) if self._is_continuous else (outputs * actions).sum(1)

    def features(self, states: Tensor, actions: Tensor) -> Tensor:
        """What g is linear in, by `last_layer`: the hidden units, in their action's place."""
        hidden = self._hidden(states, actions)
        if self._is_continuous:
            return hidden
        return torch.cat([(actions[:, :, None] * hidden[:, None]).flatten(1), actions], 1)

    def last_layer(self) -> tuple[Tensor, Tensor]:
        """The (1, features) weight and (1,) bias that turn `features` into g."""
        weight, bias = self.head.weight, self.head.bias
        if self._is_continuous:
            return weight, bias
        return torch.cat([weight.flatten(), bias])[None], bias.new_zeros(1)

    def _hidden(self, states: Tensor, actions: Tensor) -> Tensor:
        inputs = self.encoder(states).flatten(1)
        return self.layers(torch.cat([inputs, actions], 1) if self._is_continuous else inputs)
