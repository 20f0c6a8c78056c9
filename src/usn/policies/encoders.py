"""From states to features. The observation space chooses the encoder, once."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor, nn

from usn.config.registry import PluginSettings
from usn.errors import UsnError
from usn.policies.activations import Activation
from usn.policies.convolutions import (
    BRIGHTEST,
    Convolution,
    StackedConvNet,
    as_pixels,
    sized_for,
)
from usn.policies.scaling import Scaling
from usn.policies.stacked import Seeds, StackedMLP
from usn.policies.unstacked import OneEach
from usn.spaces import ObservationSpace
from usn.spaces.frames import StateArray, map_states

MEASURED_STATES = 2000
DIM = 64

InputScaling = Mapping[str, Tensor]


@dataclass(frozen=True)
class Layers:
    """An encoder's shape. Only images get the `convolutions`; `own` replaces all the layers."""

    hidden: Sequence[int]
    convolutions: Sequence[Convolution] = ()
    activation: Activation = "relu"
    activate_output: bool = True
    own: PluginSettings | None = None


class Encoder(nn.Module):
    """`prepare` scales states, which training does once for all; `forward` learns from them.

    Attributes:
        width: how many features it gives.
        is_costly: one network fills a processor, so it is worth threads, a GPU and sharing.
        activation_at_random: for a network that acts before it has learned anything.
        SCALING: the names of the tensors that `measure` may give.
    """

    is_costly: ClassVar[bool]
    activation_at_random: ClassVar[Activation]
    SCALING: ClassVar[tuple[str, ...]]

    def __init__(
        self, space: ObservationSpace, layers: Layers, seeds: Seeds, name: str, own_seed: int = 0
    ) -> None:
        super().__init__()
        self.shape, self.is_stacked = space.state_space.shape, seeds is not None
        for key in self.SCALING:
            self.register_buffer(key, None, persistent=False)
        self.own = layers.own and OwnNetwork(layers.own, self._own_space(), seeds, own_seed)
        if self.own:
            self.width = self.own.width
        else:
            widths = (self._add_first_layers(layers, seeds, name), *layers.hidden)
            self.trunk = StackedMLP(widths, seeds, name, layers.activation, layers.activate_output)
            self.width = widths[-1]

    @staticmethod
    @abstractmethod
    def measure(states: StateArray) -> dict[str, Tensor]:
        """The scaling that suits these states."""

    @abstractmethod
    def prepare(self, states: Tensor) -> Tensor:
        """(B, ...) states as `forward` takes them, but for a stack's member axis."""

    @abstractmethod
    def for_stack(self, prepared: Tensor) -> Tensor:
        """(members, B, ...) prepared states, laid out as a stack takes them."""

    @abstractmethod
    def bounded(self, states: Tensor) -> Tensor:
        """(B, ...) states as floats of modest size, however far they are from the data."""

    @abstractmethod
    def forward(self, prepared: Tensor) -> Tensor:
        """(members, width, B) features from a stack, and (B, width) from a single network."""

    @abstractmethod
    def _add_first_layers(self, layers: Layers, seeds: Seeds, name: str) -> int:
        """Add what comes before the hidden layers, and return its width."""

    @abstractmethod
    def _own_space(self) -> Box:
        """What a user's network reads."""

    @property
    def scaling(self) -> dict[str, Tensor]:
        return {key: value for key in self.SCALING if (value := getattr(self, key)) is not None}

    def set_scaling(self, tensors: InputScaling) -> None:
        for key in self.SCALING:
            setattr(self, key, tensors.get(key))


class VectorEncoder(Encoder):
    """Hidden layers on standardised vectors, which a stack takes as (members, features, B)."""

    is_costly = False
    # States far from the demonstrations would make a ReLU network sure of one action at once.
    activation_at_random = "tanh"
    SCALING = Scaling._fields
    mean: Tensor | None
    scale: Tensor
    low: Tensor | None
    high: Tensor

    @staticmethod
    def measure(states: StateArray) -> dict[str, Tensor]:
        scaling = Scaling.of(np.asarray(states))
        kept = Scaling._fields if scaling.clips else ("mean", "scale")
        return {key: torch.from_numpy(getattr(scaling, key)) for key in kept}

    def prepare(self, states: Tensor) -> Tensor:
        if self.low is not None:
            states = states.clamp(self.low, self.high)
        return states if self.mean is None else (states - self.mean) / self.scale

    def for_stack(self, prepared: Tensor) -> Tensor:
        return prepared.mT

    def bounded(self, states: Tensor) -> Tensor:
        return self.prepare(states.float()).asinh()

    def forward(self, prepared: Tensor) -> Tensor:
        if self.own:
            return self.own(prepared.mT if self.is_stacked else prepared)
        return self.trunk(prepared)

    def _add_first_layers(self, layers: Layers, seeds: Seeds, name: str) -> int:
        return self.shape[0]

    def _own_space(self) -> Box:
        return Box(-np.inf, np.inf, self.shape)


class RamEncoder(VectorEncoder):
    """Reads each byte as a number from 0 to 1, and as its eight bits. Games pack flags in them."""

    SCALING = ("mean",)  # type: ignore[assignment]

    @staticmethod
    def measure(states: StateArray) -> dict[str, Tensor]:
        """Most bits never change. Once centred, those are zero and take no part in learning."""
        sample = np.asarray(states)[:: 1 + len(states) // MEASURED_STATES]
        return {"mean": _bytes_and_bits(torch.tensor(sample)).mean(dim=0)}

    def prepare(self, states: Tensor) -> Tensor:
        features = _bytes_and_bits(states)
        return features if self.mean is None else features - self.mean

    def _add_first_layers(self, layers: Layers, seeds: Seeds, name: str) -> int:
        return self._own_space().shape[0]

    def _own_space(self) -> Box:
        return Box(-1, 1, (9 * self.shape[0],))


def _bytes_and_bits(states: Tensor) -> Tensor:
    """(..., n) bytes as (..., 9 n) features."""
    halved = (states[..., None] / 2 ** torch.arange(9, device=states.device)).floor()
    bits = halved[..., :-1] - 2 * halved[..., 1:]
    return torch.cat([states / 255, bits.flatten(-2)], dim=-1)


class ImageEncoder(Encoder):
    """Convolutions and then hidden layers. A stack takes (members, B, channels, H, W) images."""

    is_costly = True
    activation_at_random = "relu"
    SCALING = ("brightest",)
    brightest: Tensor | None

    @staticmethod
    def measure(states: StateArray) -> dict[str, Tensor]:
        """A grid of small codes would be nearly black on the scale of a screen's pixels."""
        rows = np.arange(0, len(states), 1 + len(states) // MEASURED_STATES)
        brightest = map_states(lambda images: images.max(keepdims=True), states, rows).max()
        return {"brightest": torch.tensor(float(brightest))} if 0 < brightest < DIM else {}

    def prepare(self, states: Tensor) -> Tensor:
        return states

    def for_stack(self, prepared: Tensor) -> Tensor:
        return prepared

    def bounded(self, states: Tensor) -> Tensor:
        return as_pixels(states) / self._brightest

    def forward(self, prepared: Tensor) -> Tensor:
        if self.own:
            return self.own(self.bounded(prepared).contiguous())
        return self.trunk(self.conv(prepared, self._brightest))

    @property
    def _brightest(self) -> Tensor | float:
        return BRIGHTEST if self.brightest is None else self.brightest

    def _add_first_layers(self, layers: Layers, seeds: Seeds, name: str) -> int:
        self.conv = StackedConvNet(
            self.shape, sized_for(self.shape, layers.convolutions), seeds, name
        )
        return self.conv.width

    def _own_space(self) -> Box:
        return Box(0, 1, self.shape)


def encoder_for(space: ObservationSpace) -> type[Encoder]:
    return ImageEncoder if space.is_image else RamEncoder if space.is_ram else VectorEncoder


class OwnNetwork(OneEach):
    """A user's `nn.Module`, made from the space that it reads, that maps (B, ...) to (B, width)."""

    def __init__(self, settings: PluginSettings, space: Box, seeds: Seeds, own_seed: int) -> None:
        super().__init__(
            lambda: settings.build(space, base=nn.Module), seeds or [own_seed], "encoder"
        )
        self.is_stacked = seeds is not None
        with torch.no_grad():
            # Every copy, since a lazy layer makes its weights when it is first called.
            tried = [copy(torch.zeros(2, *space.shape)) for (copy,) in self.eval().in_turn()]
        self.train()
        if not isinstance(tried[0], Tensor) or tried[0].ndim != 2 or len(tried[0]) != 2:
            raise UsnError(f"{settings.kind} must return one tensor, of shape (batch, features).")
        self.width = tried[0].shape[1]

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.is_stacked:
            return self.copies[0](inputs)
        return torch.stack([copy(own) for copy, own in self.in_turn(inputs)]).mT

    def tensors(self, keep_vars: bool) -> dict[str, Tensor]:
        states = [copy.state_dict(keep_vars=keep_vars) for copy in self.copies]
        if not self.is_stacked:
            return states[0]
        return {key: torch.stack([state[key] for state in states]) for key in states[0]}
