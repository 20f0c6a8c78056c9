"""Statistics of relative actions, which pi0 and its like keep in place of the action's own."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from usn.formats.lerobot.statistics import Statistics, are_stale, as_numbers, statistics_of

USUAL_CHUNKS = (1, 10, 16, 20, 25, 30, 32, 40, 50, 64, 100)
LONGEST_CHUNK = 1000
MOST_VALUES = 20_000_000

Rows = Mapping[int, np.ndarray]


@dataclass(frozen=True)
class Relative:
    """Every run of `chunk` actions, less the state at its start in the channels of `mask`."""

    chunk: int
    mask: np.ndarray

    @classmethod
    def behind(
        cls, claimed: Statistics, actions: np.ndarray, states: np.ndarray | None, rows: Rows
    ) -> Self | None:
        """The one that gives the claimed statistics, which do not say how they were made."""
        moments = {name: as_numbers(claimed.get(name)) for name in ("mean", "std")}
        shapes = {actions.shape[1:], *(own.shape for own in moments.values())}
        if states is None or (actions.ndim, states.ndim, len(shapes)) != (2, 2, 1):
            return None

        def misfit(values: np.ndarray) -> np.ndarray:
            found = statistics_of(values, {})
            return np.sum([np.abs(found[name] - own) for name, own in moments.items()], axis=0)

        # The count gives the chunk away, if the statistics have one.
        lengths, total = (
            np.array([*map(len, rows.values())]),
            as_numbers(claimed.get("count")).sum(),
        )
        counted = [
            n for n in range(1, LONGEST_CHUNK) if n * (lengths - n + 1).clip(0).sum() == total
        ]
        fits = []
        for chunk in {n for n in (*counted, *USUAL_CHUNKS) if n <= lengths.max()}:
            absolute, relative = (
                cls(chunk, np.full(actions.shape[1], own)).values(actions, states, rows)
                for own in (False, True)
            )
            mask = misfit(relative) < misfit(absolute)
            if mask.any() and not are_stale(moments, values := np.where(mask, relative, absolute)):
                fits.append((misfit(values).sum(), cls(chunk, mask)))
        return min(fits, key=lambda fit: fit[0])[1] if fits else None

    def statistics(
        self, claimed: Statistics, actions: np.ndarray, states: np.ndarray, rows: Rows
    ) -> dict[str, np.ndarray]:
        if not (n_values := self.chunk * len(self._starts(rows))):
            return {}
        found = statistics_of(self.values(actions, states, rows), claimed)
        return found | {"count": np.array([n_values])}

    def values(self, actions: np.ndarray, states: np.ndarray, rows: Rows) -> np.ndarray:
        """(n, C), from evenly spaced starts if there would be too many."""
        starts, width = self._starts(rows), min(actions.shape[1], states.shape[1])
        starts = starts[:: 1 + len(starts) * self.chunk * actions.shape[1] // MOST_VALUES]
        chunks = actions[starts[:, None] + np.arange(self.chunk)].astype(np.float32)
        chunks[..., :width] -= np.where(self.mask[:width], states[starts, None, :width], 0)
        return chunks.reshape(-1, actions.shape[1])

    def _starts(self, rows: Rows) -> np.ndarray:
        return np.concatenate([own[: max(len(own) - self.chunk + 1, 0)] for own in rows.values()])
