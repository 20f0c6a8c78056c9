"""The rows that the label model learns from, and batches of them."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

NO_LABEL = -1


@dataclass(frozen=True)
class Batch:
    """(members, F, rows) features; (members, rows) actions and previous labels."""

    features: Tensor
    actions: Tensor
    previous: Tensor


@dataclass(frozen=True, eq=False)
class Examples:
    """N rows with an action each, be it a recorded label or known to be true.

    Attributes:
        features: (N, F) float32.
        actions: (N,) int64.
        previous: (N,) int64, the label of the step before, or NO_LABEL.
    """

    features: np.ndarray
    actions: np.ndarray
    previous: np.ndarray

    @classmethod
    def unordered(cls, features: np.ndarray, actions: np.ndarray) -> "Examples":
        return cls(features, actions.astype(np.int64), np.full(len(actions), NO_LABEL))

    def __len__(self) -> int:
        return len(self.actions)

    def without_previous(self) -> "Examples":
        return Examples.unordered(self.features, self.actions)

    def __getitem__(self, rows: np.ndarray | slice) -> "Examples":
        return Examples(self.features[rows], self.actions[rows], self.previous[rows])

    def __add__(self, other: "Examples") -> "Examples":
        return Examples(
            np.vstack([self.features, other.features]),
            np.hstack([self.actions, other.actions]),
            np.hstack([self.previous, other.previous]),
        )

    def batch(self, rows: np.ndarray) -> Batch:
        """The batch of (members, n) rows."""
        return Batch(
            torch.from_numpy(self.features.take(rows, axis=0)).mT,
            torch.from_numpy(self.actions[rows]),
            torch.from_numpy(self.previous[rows]),
        )


def at_most(rows: np.ndarray, count: int, stream: np.random.Generator) -> np.ndarray:
    """The rows, or a random `count` of them, so that a statistic's cost has a ceiling."""
    return rows if len(rows) <= count else np.sort(stream.choice(rows, count, replace=False))


def commonest(labels: np.ndarray, count: int) -> np.ndarray:
    """The labels that occur, from the commonest on, and at most `count` of them."""
    values, counts = np.unique(labels[labels != NO_LABEL], return_counts=True)
    return values[np.argsort(-counts, kind="stable")[:count]]
