"""The user's observations, and the states that a network reads."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from math import prod
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from gymnasium import Space, spaces

from usn.errors import UsnError
from usn.spaces import structure
from usn.spaces.frames import FrameStacks, ImageChanges, NextFrameStacks, StateArray, Successors

SMALLEST_GREY_IMAGE = 36  # A smaller grid with no channels, such as a game board, is a vector.
SMALLEST_SIDE = 3

Array = TypeVar("Array", bound=Any)  # NumPy's or torch's


class Choices(NamedTuple):
    """For each value of a row: its first choice, how many it has (0 for a plain number), and
    where in the state it starts."""

    first: np.ndarray
    number: np.ndarray
    place: np.ndarray


@dataclass(frozen=True)
class ObservationSpace:
    """A state is a (channels, H, W) uint8 image, or else a float32 vector.

    The vector is Gymnasium's `flatten`: the parts in the space's own order, with each discrete
    choice one-hot. A *row* is the same but with one number for each choice, as a table has it.

    Attributes:
        gym: a `Box`, `Discrete`, `MultiBinary` or `MultiDiscrete`, or a `Dict` or `Tuple` of them.
        columns: the user's name for each value of a row, or None. `name[2]` stands for the third
            value of a column that holds vectors.
        categories: by column, the words that stand for its choices.
        stacks_frames: a state is (depth, H, W) grey frames, of which a recording keeps the newest.
        is_ram: a state is the bytes of a console's memory, whose single bits have meanings too.
    """

    gym: Space
    columns: tuple[str, ...] | None = None
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    stacks_frames: bool = False
    is_ram: bool = False

    def __post_init__(self) -> None:
        for path, leaf in self.leaves:
            if not isinstance(leaf, structure.LEAVES):
                part = f"the observation's part '{structure.dotted(path)}'" if path else "it"
                raise UsnError(
                    f"{part} is a {type(leaf).__name__}, which usn cannot observe. It reads Box, "
                    "Discrete, MultiBinary and MultiDiscrete, and a Dict or Tuple of those. Drop "
                    "or encode it with a wrapper, such as gymnasium.wrappers.FilterObservation."
                )
        if self.columns is not None and len(self.columns) != self.row_size:
            raise UsnError(f"there are {len(self.columns)} names for {self.row_size} columns.")

    @classmethod
    def of_array(cls, shape: Sequence[int], dtype: np.dtype | type = np.float32) -> Self:
        """Of observations about which only that is known."""
        if dtype == np.uint8:
            return cls(spaces.Box(0, 255, tuple(shape), np.uint8))
        return cls(spaces.Box(-np.inf, np.inf, tuple(shape), np.float32))

    @classmethod
    def of_states(cls, shape: Sequence[int]) -> Self:
        """Of (features,) vectors or (channels, H, W) images."""
        return cls.of_array(shape) if len(shape) == 1 else cls.of_frames(*shape)

    @classmethod
    def of_frames(cls, depth: int, *sides: int) -> Self:
        return cls(spaces.Box(0, 255, (depth, *sides), np.uint8), stacks_frames=True)

    @classmethod
    def of_columns(
        cls, columns: Sequence[str], categories: Mapping[str, tuple[str, ...]] | None = None
    ) -> Self:
        """Of a table. A column is a number, unless `categories` lists its words."""
        categories, parts = categories or {}, list[Space]()
        for is_choice, run in groupby(columns, categories.__contains__):
            if is_choice:
                parts += [spaces.Discrete(len(categories[name])) for name in run]
            else:
                parts.append(cls.of_array([len(list(run))]).gym)
        return cls(spaces.Tuple(parts) if categories else parts[0], tuple(columns), categories)

    @cached_property
    def leaves(self) -> list[tuple[structure.Path, Space]]:
        return list(structure.leaves(self.gym))

    @cached_property
    def image_shape(self) -> tuple[int, int, int] | None:
        """(channels, H, W), whichever way the image is laid out; None for a vector."""
        shape = self.gym.shape or ()
        if not isinstance(self.gym, spaces.Box) or self.gym.dtype != np.uint8 or len(shape) < 2:
            return None
        height, width = shape[-3:-1] if self._ends_in_channels else shape[-2:]
        smallest = SMALLEST_GREY_IMAGE if len(shape) == 2 else SMALLEST_SIDE
        if min(height, width) < smallest:
            return None
        return prod(shape) // (height * width), height, width

    @cached_property
    def has_channels_last(self) -> bool:
        return self.is_image and self._ends_in_channels

    @property
    def _ends_in_channels(self) -> bool:
        """Two equal sides settle it, and failing that, channels are the shorter end."""
        shape = self.gym.shape or ()
        if self.stacks_frames or len(shape) < 3:
            return False
        first, middle, last = shape[-3:]
        return middle != last and (first == middle or last < first)

    @property
    def is_image(self) -> bool:
        return self.image_shape is not None

    @cached_property
    def size(self) -> int:
        """How many numbers make one state."""
        return sum(spaces.flatdim(leaf) for _, leaf in self.leaves)

    @cached_property
    def row_size(self) -> int:
        return sum(prod(leaf.shape or ()) for _, leaf in self.leaves)

    @cached_property
    def state_space(self) -> spaces.Box:
        """What a network reads."""
        if self.image_shape:
            return spaces.Box(0, 255, self.image_shape, np.uint8)
        return spaces.Box(-np.inf, np.inf, (self.size,), np.float32)

    @property
    def input_shape(self) -> tuple[int, ...]:
        """Of an image as it comes, or of a flat vector."""
        return (self.is_image and self.gym.shape) or (self.size,)

    @property
    def stored_shape(self) -> tuple[int, ...]:
        """Of what a recording keeps for each step."""
        return self.input_shape[self.stacks_frames :]

    def oriented(self, inputs: Array) -> Array:
        """(N, *input_shape) as states."""
        if self.has_channels_last:
            inputs = inputs.swapaxes(-1, -2).swapaxes(-2, -3)
        return inputs.reshape(-1, *self.image_shape) if self.image_shape else inputs

    def stored(self, states: np.ndarray) -> np.ndarray:
        """What a recording keeps of (N, ...) states."""
        if self.stacks_frames:
            return states[:, -1]
        if self.has_channels_last:
            *stack, height, width, channels = self.input_shape
            return np.moveaxis(states.reshape(-1, *stack, channels, height, width), -3, -1)
        return states.reshape(-1, *self.input_shape)

    def states(self, stored: np.ndarray, steps: np.ndarray) -> StateArray:
        """The states of a recording. `steps` says how many rows before each are its past."""
        if self.stacks_frames:
            return FrameStacks(stored, steps, self.input_shape[0])
        return self.oriented(stored.reshape(-1, *self.input_shape))

    def next_states(
        self, stored: np.ndarray, steps: np.ndarray, successors: Successors
    ) -> StateArray:
        """The states that followed those."""
        if self.stacks_frames:
            return NextFrameStacks(stored, steps, self.input_shape[0], successors)
        return self.states(successors.of(stored), steps)

    def unstacked(self, stored: np.ndarray) -> np.ndarray:
        """A recording with any channels first, and a single frame in place of each stack."""
        return stored[:, None] if self.stacks_frames else self.oriented(stored)

    @property
    def is_raw(self) -> bool:
        """Whether its values are pixels or bytes, whose differences are no measure of a change."""
        return self.is_image or self.is_ram

    def around_step(self, before: StateArray, after: StateArray) -> StateArray:
        """Images or RAM that show what a step did. A stack of several frames does so by itself."""
        if self.is_ram:
            return np.hstack([np.asarray(before), np.asarray(after)])
        return (
            after if self.stacks_frames and self.input_shape[0] > 1 else ImageChanges(before, after)
        )

    def __str__(self) -> str:
        if not self.is_image:
            return f"{self.size} features"
        return f"{'frames' if self.stacks_frames else 'images'} of shape {self.gym.shape}"

    @cached_property
    def row_names(self) -> tuple[str, ...]:
        """The columns; without any, each value's place in the space, such as `goal[1]`."""
        return self.columns or tuple(
            f"{structure.dotted(path)}[{index}]" if leaf.shape else structure.dotted(path)
            for path, leaf in self.leaves
            for index in range(prod(leaf.shape or ()))
        )

    @property
    def has_names(self) -> bool:
        return self.columns is not None or isinstance(self.gym, spaces.Dict)

    @property
    def titles(self) -> tuple[str, ...]:
        """The columns as a table heads them, where one may hold a vector."""
        return tuple(dict.fromkeys(re.sub(r"\[\d+\]$", "", name) for name in self.row_names))

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        """A name for each number of a vector state, such as `speed` or `gear=reverse`."""
        if self.is_image:
            return ()
        names = []
        for name, first, count in zip(self.row_names, *self._choices[:2], strict=True):
            options = self.categories.get(name) or range(first, first + count)
            names += [f"{name}={option}" for option in options] or [name]
        return tuple(names)

    def encode(self, rows: np.ndarray) -> np.ndarray:
        """(N, row_size) rows to (N, size) vector states."""
        first, count, place = self._choices
        if not (is_choice := count > 0).any():
            return np.asarray(rows, np.float32)
        chosen = rows[:, is_choice] - first[is_choice]
        is_inside = (chosen >= 0) & (chosen < count[is_choice]) & (chosen == np.floor(chosen))
        if not is_inside.all():
            row = rows[is_inside.all(axis=1).argmin()]
            raise UsnError(f"the observation {row} is outside {self.gym}.")
        states = np.zeros((len(rows), self.size), np.float32)
        states[:, place[~is_choice]] = rows[:, ~is_choice]
        np.put_along_axis(states, place[is_choice] + chosen.astype(np.int64), 1, axis=1)
        return states

    def as_table(self, states: np.ndarray) -> dict[str, np.ndarray]:
        """(N, size) vector states as named columns, with each choice as its word or number."""
        table = {}
        for name, first, count, place in zip(self.row_names, *self._choices, strict=True):
            table[name] = states[:, place]
            if count:
                options = np.array(self.categories.get(name) or range(first, first + count))
                table[name] = options[states[:, place : place + count].argmax(axis=1)]
        return table

    def to_json(self) -> dict[str, Any]:
        keys = ("columns", "categories", "stacks_frames", "is_ram")
        own = {key: getattr(self, key) for key in keys}
        return structure.to_json(self.gym) | {key: value for key, value in own.items() if value}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(
            structure.from_json(stored),
            tuple(stored.get("columns", ())) or None,
            {name: tuple(words) for name, words in stored.get("categories", {}).items()},
            stored.get("stacks_frames", False),
            stored.get("is_ram", False),
        )

    @cached_property
    def _choices(self) -> Choices:
        by_leaf = [structure.choices(leaf) for _, leaf in self.leaves]
        first, count = map(np.concatenate, zip(*by_leaf, strict=True))
        widths = np.maximum(count, 1)
        return Choices(first, count, np.cumsum(widths) - widths)
