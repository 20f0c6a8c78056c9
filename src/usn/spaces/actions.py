"""The user's actions, and the labels that learners, noise and the audit work with.

A discrete action's label is a number from 0. A continuous action's is a vector of its channels.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any, Self

import numpy as np
import pandas as pd
from gymnasium import Space, spaces
from numpy.typing import ArrayLike

from usn.errors import UsnError
from usn.spaces import structure

MAX_ACTIONS = 10_000
# Up to here every combination has a label. A player with a dozen buttons uses few of theirs.
MOST_UNLISTED_COMBINATIONS = 64
NO_LABEL = -1


@dataclass(frozen=True)
class ActionSpace:
    """An action of several parts has one label, so that buttons pressed together stay together.

    Attributes:
        gym: a `Discrete`, `MultiBinary`, `MultiDiscrete` or `Box`.
        columns: the user's name for each part or channel, or None.
        combinations: the actions that have a label, in order. With None, all do, and the last part
            counts fastest.
    """

    gym: Space
    columns: tuple[str, ...] | None = None
    combinations: tuple[tuple[int, ...], ...] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.gym, structure.LEAVES):
            raise UsnError(
                f"the action space is {self.gym}, and usn takes Discrete, MultiBinary, "
                "MultiDiscrete or Box. Convert it, as with a gymnasium.ActionWrapper."
            )
        if self.columns is not None and len(self.columns) != prod(self.shape):
            raise UsnError(f"there are {len(self.columns)} column names for {self.gym}.")

    @classmethod
    def of_size(cls, n_actions: int) -> Self:
        return cls(spaces.Discrete(n_actions))

    @classmethod
    def of_channels(cls, n_channels: int, names: tuple[str, ...] | None = None) -> Self:
        """Continuous actions with no known bounds."""
        return cls(spaces.Box(-np.inf, np.inf, (n_channels,), np.float32), names)

    @property
    def is_continuous(self) -> bool:
        return isinstance(self.gym, spaces.Box)

    def require_discrete(self, subject: str) -> None:
        if self.is_continuous:
            raise UsnError(f"{subject} needs discrete actions, and these are continuous.")

    @cached_property
    def n(self) -> int:
        """How many labels there are, or how many channels."""
        if self.is_continuous:
            return prod(self.shape)
        return len(self.combinations) if self.combinations else prod(self._choices[1].tolist())

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one action; () for `Discrete`."""
        return self.gym.shape or ()

    @property
    def label_shape(self) -> tuple[int, ...]:
        return (self.n,) if self.is_continuous else ()

    @property
    def label_dtype(self) -> type:
        return np.float32 if self.is_continuous else np.int64

    @cached_property
    def label_space(self) -> Space:
        """What a network answers with: a `Discrete` from 0, or a flat `Box` of the channels."""
        if not isinstance(self.gym, spaces.Box):
            return spaces.Discrete(self.n)
        with np.errstate(over="ignore"):  # The largest float64 stands for no bound.
            low, high = (b.ravel().astype(np.float32) for b in (self.gym.low, self.gym.high))
        return spaces.Box(low, high)

    def random_labels(self, count: int, stream: np.random.Generator) -> np.ndarray:
        """Uniform; a channel that lacks a bound is standard normal."""
        if not isinstance(box := self.label_space, spaces.Box):
            return stream.integers(self.n, size=count)
        is_bounded = box.bounded_below & box.bounded_above
        low, high = (np.where(is_bounded, bound, 0) for bound in (box.low, box.high))
        size = (count, self.n)
        drawn = np.where(is_bounded, stream.uniform(low, high, size), stream.normal(size=size))
        return drawn.clip(box.low, box.high).astype(np.float32)

    @cached_property
    def counts_from_zero(self) -> bool:
        """Whether an action is its own label."""
        return isinstance(self.gym, spaces.Discrete) and int(self.gym.start) == 0

    def __str__(self) -> str:
        return f"{self.n} actions" if self.counts_from_zero else f"the actions {self.gym}"

    def contains(self, actions: ArrayLike) -> np.ndarray:
        """(N,) whether the environment would take each of (N, *shape) actions."""
        rows, (starts, counts) = self._rows(actions), self._choices
        if isinstance(self.gym, spaces.Box):
            is_inside = (rows >= self.gym.low.ravel()) & (rows <= self.gym.high.ravel())
            return np.asarray(is_inside.all(axis=1))
        return ((rows >= starts) & (rows < starts + counts) & (rows == np.floor(rows))).all(axis=1)

    def narrowed_to(self, actions: ArrayLike) -> Self:
        """If there are very many combinations, the space in which only these have a label."""
        if not self.shape or self.is_continuous or self.n <= MOST_UNLISTED_COMBINATIONS:
            return self
        rows = self._rows(actions)
        used = np.unique(rows[self.contains(rows)].astype(np.int64), axis=0)
        if len(used) < 2:
            return self
        return replace(self, combinations=tuple(map(tuple, used.tolist())))

    def labels(self, actions: ArrayLike) -> np.ndarray:
        """(N, *shape) actions to (N,) labels; NO_LABEL for one that the space lacks.

        Continuous ones become (N, channels).
        """
        rows = self._rows(actions)
        if self.is_continuous:
            return rows
        inside, labels = self.contains(rows), np.full(len(rows), NO_LABEL)
        known = pd.MultiIndex.from_arrays(list(self._rows(self.values).T))
        asked = pd.MultiIndex.from_arrays(list(rows[inside].astype(np.int64).T))
        labels[inside] = known.get_indexer(asked)
        return labels

    @cached_property
    def values(self) -> np.ndarray:
        """(n, *shape): the action of each label, as the environment takes it."""
        self.require_discrete("a list of every action")
        if self.n > MAX_ACTIONS:
            raise UsnError(
                f"{self.gym} makes {self.n:,} actions, past the limit of {MAX_ACTIONS:,}. "
                "Keep to the combinations that matter."
            )
        starts, counts = self._choices
        rows = (
            self.combinations or np.column_stack(np.unravel_index(range(self.n), counts)) + starts
        )
        return np.array(rows, np.int64).reshape(self.n, *self.shape)

    @property
    def names(self) -> tuple[str, ...] | None:
        """What to call each label, unless it is its own action; or each channel."""
        if self.is_continuous:
            return self.columns
        if self.counts_from_zero:
            return None
        rows = self._rows(self.values).tolist()
        if not self.columns or not self.shape:
            return tuple(" ".join(map(str, row)) for row in rows)
        parts = [list(zip(self.columns, row, strict=True)) for row in rows]
        if isinstance(self.gym, spaces.MultiBinary):
            return tuple("+".join(name for name, down in row if down) or "none" for row in parts)
        return tuple(" ".join(f"{name}={value}" for name, value in row) for row in parts)

    def to_json(self) -> dict[str, Any]:
        own = {"columns": self.columns, "combinations": self.combinations}
        return structure.to_json(self.gym) | {key: value for key, value in own.items() if value}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(
            structure.from_json(stored),
            tuple(stored.get("columns", ())) or None,
            tuple(map(tuple, stored.get("combinations", ()))) or None,
        )

    @cached_property
    def _choices(self) -> tuple[np.ndarray, np.ndarray]:
        starts, counts = structure.choices(self.gym)
        return starts, np.full_like(counts, 2) if isinstance(
            self.gym, spaces.MultiBinary
        ) else counts

    def _rows(self, actions: ArrayLike) -> np.ndarray:
        return np.asarray(actions).reshape(-1, prod(self.shape))
