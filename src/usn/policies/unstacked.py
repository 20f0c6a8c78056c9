"""A user's ordinary code in a stack: each member gets a copy, and they take turns."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch import nn

from usn.runtime.seeds import random_stream


class OneEach(nn.Module):
    """Each copy is made and called under torch's generator seeded for its member alone.

    So dropout and the like repeat after a resume, whoever else is in the stack.
    """

    turns_taken: torch.Tensor

    def __init__(self, make: Callable[[], Any], seeds: Sequence[int], name: str) -> None:
        super().__init__()
        self._first_seeds = [int(random_stream(seed, name).integers(2**31)) for seed in seeds]
        self.register_buffer("turns_taken", torch.tensor(0))
        self.copies = [make() for _ in self._seeded()]
        self.trained = nn.ModuleList(copy for copy in self.copies if isinstance(copy, nn.Module))

    def in_turn(self, *stacked: Any) -> Iterator[tuple[Any, ...]]:
        """Each copy, with its member's part of each argument."""
        for _, *turn in zip(self._seeded(), self.copies, *stacked, strict=True):
            yield tuple(turn)

    def _seeded(self) -> Iterator[None]:
        turn = int(self.turns_taken.add_(1))
        with torch.random.fork_rng(devices=[]):
            for seed in self._first_seeds:
                # `torch.manual_seed` would take longer than a small network's step.
                torch.default_generator.manual_seed(seed + turn)
                if torch.cuda.is_initialized():
                    torch.cuda.manual_seed(seed + turn)
                yield
