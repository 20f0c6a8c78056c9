"""The labels that several annotators gave to the same steps."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from usn.errors import UsnError
from usn.spaces.actions import NO_LABEL

MOST_ANNOTATORS = 1000


@dataclass(frozen=True, eq=False)
class Annotations:
    """`labels` is (N, A) for the A `annotators`, with NO_LABEL where one gave none."""

    annotators: tuple[str, ...]
    labels: np.ndarray

    def __post_init__(self) -> None:
        if self.labels.shape[1:] != (len(self.annotators),) or self.labels.dtype.kind != "i":
            raise UsnError(
                f"the labels of {len(self.annotators)} annotators must be signed integers of shape "
                f"(steps, annotators); got {self.labels.dtype} of shape {self.labels.shape}."
            )

    @property
    def shape(self) -> tuple[int, ...]:
        return self.labels.shape

    @property
    def has_votes(self) -> np.ndarray:
        """(N,) whether anyone labelled a step."""
        return (self.labels != NO_LABEL).any(axis=1)

    def __getitem__(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.annotators, self.labels[rows])

    def majority(self, stream: np.random.Generator) -> np.ndarray:
        """(N,) each step's commonest label, or NO_LABEL. Ties fall at random."""
        winners, most = np.full(len(self.labels), NO_LABEL), np.ones(len(self.labels))
        for label in np.unique(self.labels[self.labels != NO_LABEL]).tolist():
            votes = (self.labels == label).sum(axis=1) + stream.random(len(most))
            winners, most = np.where(votes >= most, label, winners), np.maximum(votes, most)
        return winners
