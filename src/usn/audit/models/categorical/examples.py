"""The rows that the label model learns from, and batches of them."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from usn.audit.sampling import NO_LABEL


@dataclass(frozen=True)
class Minibatch:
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

    def batch(self, rows: np.ndarray) -> Minibatch:
        """The batch of (members, n) rows."""
        return Minibatch(
            torch.from_numpy(self.features.take(rows, axis=0)).mT,
            torch.from_numpy(self.actions[rows]),
            torch.from_numpy(self.previous[rows]),
        )
