"""What a learner is given, and the batches drawn from it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from usn.demonstrations.value import Demonstrations
from usn.errors import UsnError
from usn.seeds import random_stream


@dataclass(frozen=True, eq=False)
class Transitions:
    """All that a learner may see of the recordings: no true action, no reward, no noise rate.

    Attributes:
        observations: (N, features).
        next_observations: (N, features), or None for data that has no successors at all.
        has_next: (N,) bool, where `next_observations` is known.
        terminated: (N,) bool. A truncated episode would have gone on, so it is not marked.
    """

    observations: np.ndarray
    n_actions: int
    next_observations: np.ndarray | None = None
    has_next: np.ndarray | None = None
    terminated: np.ndarray | None = None

    @classmethod
    def of(cls, demonstrations: Demonstrations) -> Self:
        if len(demonstrations.observation_shape) > 2:
            raise UsnError(
                f"these observations are images of shape {demonstrations.observation_shape}, "
                "and the learners take vectors. Import features of the images instead."
            )
        n_rows = len(demonstrations)
        following, known = demonstrations.next_observations()
        return cls(
            observations=demonstrations.observations.reshape(n_rows, -1),
            n_actions=demonstrations.n_actions,
            next_observations=following.reshape(n_rows, -1) if known.any() else None,
            has_next=known,
            terminated=demonstrations.terminated,
        )

    def __len__(self) -> int:
        return len(self.observations)

    def standardisation(self) -> tuple[np.ndarray, np.ndarray]:
        """Each feature's mean and spread, with spread 1 for a constant feature."""
        mean = self.observations.mean(axis=0, dtype=np.float64)
        spread = self.observations.std(axis=0, dtype=np.float64)
        is_constant = spread <= 1e-7 * np.abs(mean) + 1e-12
        return mean.astype(np.float32), np.where(is_constant, 1, spread).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Member:
    """One model of a stack.

    Attributes:
        seed: fixes its initial weights, batches, complementary actions and dropout masks.
        actions: (N,) the labels that it learns from.
        rows: the rows that it may train on; all of them if None.
    """

    seed: int
    actions: np.ndarray
    rows: np.ndarray | None = None


class Streams:
    """The members' random numbers for one block of updates.

    Streams are keyed by seed and block, so a checkpoint needs no generator state.
    """

    def __init__(self, seeds: Sequence[int], block: int, device: torch.device) -> None:
        self._seeds, member_stream = np.unique(seeds, return_inverse=True)
        self._member_stream = torch.from_numpy(member_stream).to(device)
        self._block = block
        self._generators: dict[str, list[np.random.Generator]] = {}

    def uniform(self, name: str, *shape: int, dtype: type = np.float32) -> Tensor:
        """(members, *shape) in [0, 1)."""
        if name not in self._generators:
            self._generators[name] = [random_stream(s, name, self._block) for s in self._seeds]
        values: np.ndarray = np.empty((len(self._seeds), *shape), dtype)
        for generator, out in zip(self._generators[name], values, strict=True):
            generator.random(dtype=values.dtype, out=out)
        on_device = torch.from_numpy(values).to(self._member_stream.device)
        return on_device.index_select(0, self._member_stream)


@dataclass(frozen=True)
class Successors:
    """(members, features, B) observations; (members, B) flags as 0 or 1."""

    observations: Tensor
    known: Tensor
    terminated: Tensor


@dataclass(frozen=True)
class Batch:
    """Standardised (members, features, B) observations; (members, B) actions and uniform draws."""

    observations: Tensor
    actions: Tensor
    draws: Tensor
    streams: Streams
    successors: Successors | None = None


class BatchSource:
    """The recordings as one table on the device, which every member samples for itself."""

    def __init__(
        self,
        transitions: Transitions,
        members: Sequence[Member],
        with_successors: bool,
        device: torch.device,
    ) -> None:
        self.mean, self.scale = transitions.standardisation()
        columns = [(transitions.observations - self.mean) / self.scale]
        if with_successors:
            if transitions.next_observations is None:
                raise UsnError("Q-learning needs next states, and this data has none. Use bc.")
            columns.append((transitions.next_observations - self.mean) / self.scale)
            columns += [transitions.has_next, transitions.terminated]
        for member in members:
            if len(member.actions) != len(transitions):
                raise UsnError(
                    f"there are {len(member.actions)} labels for {len(transitions)} rows."
                )
        self._table = torch.from_numpy(np.column_stack(columns)).to(device, torch.float32)
        self._members = members
        self._with_successors = with_successors

    def observations(self, rows: np.ndarray) -> Tensor:
        """(members, features, n) for (members, n) rows."""
        return self._gather(torch.from_numpy(rows))[:, : len(self.mean)]

    def block(self, index: int, updates: int, batch_size: int) -> Iterator[Batch]:
        device, size = self._table.device, len(self.mean)
        streams = Streams([member.seed for member in self._members], index, device)
        positions = streams.uniform("batches", updates, batch_size, dtype=np.float64).cpu().numpy()
        rows, labels = np.empty((2, updates, len(self._members), batch_size), np.int64)
        for slot, (member, position) in enumerate(zip(self._members, positions, strict=True)):
            allowed = len(self._table) if member.rows is None else len(member.rows)
            chosen = (position * allowed).astype(np.int64)
            rows[:, slot] = chosen if member.rows is None else member.rows[chosen]
            labels[:, slot] = member.actions[rows[:, slot]]
        draws = streams.uniform("objective", updates, batch_size)
        for update, actions in enumerate(torch.from_numpy(labels).to(device)):
            columns = self._gather(torch.from_numpy(rows[update]))
            successors = (
                Successors(columns[:, size:-2], known=columns[:, -2], terminated=columns[:, -1])
                if self._with_successors
                else None
            )
            yield Batch(columns[:, :size], actions, draws[:, update], streams, successors)

    def _gather(self, rows: Tensor) -> Tensor:
        picked = self._table.index_select(0, rows.flatten().to(self._table.device))
        return picked.unflatten(0, rows.shape).mT.contiguous()
