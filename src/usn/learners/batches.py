"""The batches that each member of a stack draws for itself."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from usn.errors import UsnError
from usn.learners.data import Member, Transitions
from usn.policies.convolutions import as_pixels
from usn.policies.encoders import Encoder, ImageEncoder, RamEncoder, VectorEncoder
from usn.policies.network import PolicyNetwork
from usn.runtime.seeds import random_stream


class Streams:
    """The members' random numbers for one block of updates.

    Streams are keyed by seed and block, so a checkpoint needs no generator state.
    """

    def __init__(self, seeds: Sequence[int], block: int, device: torch.device) -> None:
        self._seeds, self._member_stream = np.unique(seeds, return_inverse=True)
        self._block, self._device = block, device
        self._generators: dict[str, list[np.random.Generator]] = {}

    def uniform(self, name: str, *shape: int, dtype: type = np.float32) -> Tensor:
        """(members, *shape) in [0, 1)."""
        if name not in self._generators:
            self._generators[name] = [random_stream(s, name, self._block) for s in self._seeds]
        values: np.ndarray = np.empty((len(self._seeds), *shape), dtype)
        for generator, out in zip(self._generators[name], values, strict=True):
            generator.random(dtype=values.dtype, out=out)
        if not np.array_equal(self._member_stream, np.arange(len(values))):
            values = values[self._member_stream]
        return torch.from_numpy(values).to(self._device)


@dataclass(frozen=True)
class Successors:
    """The next states, laid out as a batch's own; (members, B) flags as 0 or 1."""

    observations: Tensor
    known: Tensor
    terminated: Tensor


@dataclass(frozen=True)
class Batch:
    """(members, B) actions and uniform draws, with their states.

    Those are standardised (members, features, B) vectors, or (members, B, C, H, W) images.
    Continuous actions are (members, B, channels), standardised as the head's outputs are.
    `rows` are the (members, B) places of the states in the recording.
    """

    observations: Tensor
    actions: Tensor
    draws: Tensor
    streams: Streams
    successors: Successors | None = None
    rows: np.ndarray | None = None


class _VectorTable:
    """All the columns as one table on the device, so that a batch is one gather."""

    def __init__(
        self, data: Transitions, encoder: Encoder, with_successors: bool, device: torch.device
    ) -> None:
        states = [data.observations, *[data.next_observations] * with_successors]
        columns = [encoder.prepare(torch.tensor(own, device=device)).float() for own in states]
        flags = [data.has_next, data.terminated] * with_successors
        columns += [torch.tensor(own, device=device).float() for own in flags]
        self._table, self._size = torch.column_stack(columns), columns[0].shape[1]

    def states(self, rows: np.ndarray) -> Tensor:
        return self.gather(rows)[0]

    def gather(self, rows: np.ndarray) -> tuple[Tensor, Successors | None]:
        if self._table.is_cpu:  # NumPy gathers short rows three times as fast.
            picked = torch.from_numpy(self._table.numpy().take(rows, axis=0))
        else:
            picked = self._table[torch.from_numpy(rows).to(self._table.device)]
        columns, size = picked.mT.contiguous(), self._size
        if columns.shape[1] == size:
            return columns, None
        successors = Successors(
            columns[:, size:-2], known=columns[:, -2], terminated=columns[:, -1]
        )
        return columns[:, :size], successors


class _ImageTable:
    """Images stay where they are, and only a batch's go to the device."""

    def __init__(
        self, data: Transitions, encoder: Encoder, with_successors: bool, device: torch.device
    ) -> None:
        self._columns: list = [data.observations]
        if with_successors:
            self._columns += [data.next_observations, data.has_next, data.terminated]
        self._device = device

    def states(self, rows: np.ndarray) -> Tensor:
        return torch.from_numpy(self._columns[0][rows]).to(self._device)

    def gather(self, rows: np.ndarray) -> tuple[Tensor, Successors | None]:
        states, *rest = (torch.from_numpy(c[rows]).to(self._device) for c in self._columns)
        if not rest:
            return states, None
        # Converted here, once: a Q-learner's networks read these images five times between them.
        following, known, terminated = rest
        return as_pixels(states), Successors(
            as_pixels(following), known.float(), terminated.float()
        )


TABLES: dict[type[Encoder], type[_VectorTable | _ImageTable]] = {
    VectorEncoder: _VectorTable,
    RamEncoder: _VectorTable,
    ImageEncoder: _ImageTable,
}


class BatchSource:
    """The recordings, which every member samples for itself."""

    def __init__(
        self,
        transitions: Transitions,
        members: Sequence[Member],
        network: PolicyNetwork,
        with_successors: bool,
        device: torch.device,
    ) -> None:
        if with_successors and transitions.next_observations is None:
            raise UsnError("Q-learning needs next states, and this data has none. Use bc.")
        for member in members:
            if member.sources is None and len(member.actions) != len(transitions):
                raise UsnError(
                    f"there are {len(member.actions)} labels for {len(transitions)} rows."
                )
        encoder, self._targets = network.encoder, network.head.targets
        self._table = TABLES[type(encoder)](transitions, encoder, with_successors, device)
        self._members, self._space, self._device = members, transitions.action_space, device

    def observations(self, rows: np.ndarray) -> Tensor:
        """The states of (members, n) rows, laid out as in a batch."""
        return self._table.states(rows)

    def block(self, index: int, updates: int, batch_size: int) -> Iterator[Batch]:
        streams = Streams([member.seed for member in self._members], index, self._device)
        positions = streams.uniform("batches", updates, batch_size, dtype=np.float64).cpu().numpy()
        rows = np.empty((updates, len(self._members), batch_size), np.int64)
        labels: np.ndarray = np.empty(rows.shape + self._space.label_shape, self._space.label_dtype)
        for slot, (member, position) in enumerate(zip(self._members, positions, strict=True)):
            allowed = len(member.actions if member.rows is None else member.rows)
            chosen = (position * allowed).astype(np.int64)
            chosen = chosen if member.rows is None else member.rows[chosen]
            rows[:, slot], labels[:, slot] = member.state_rows(chosen), member.actions[chosen]
        draws = streams.uniform("objective", updates, batch_size)
        for update, actions in enumerate(self._targets(torch.from_numpy(labels).to(self._device))):
            observations, successors = self._table.gather(rows[update])
            yield Batch(observations, actions, draws[:, update], streams, successors, rows[update])
