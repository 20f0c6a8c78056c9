"""An explanation of a file's labels: which of them describes each transition, and by what name."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from usn.audit.sampling import NO_LABEL
from usn.audit.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Alignment:
    """The faults of spans and episodes, as what they do to each row.

    Attributes:
        recorded: (N,) the labels as they were given.
        lags: (N,) how many rows later each transition's label stands.
        is_stuck: (N,) whether the row's label ignores the action.
        permutations: by run, the (K,) action that each label stands for there.
        is_often_stuck: whether stuck spans are plainly a habit of this logger.
        score: its log-likelihood, less its costs; minus infinity if it is only a first guess.
    """

    recorded: np.ndarray
    timeline: Timeline
    lags: np.ndarray
    is_stuck: np.ndarray
    permutations: dict[int, np.ndarray] = field(default_factory=dict)
    is_often_stuck: bool = False
    score: float = -np.inf

    @cached_property
    def renamed(self) -> np.ndarray:
        return rename(self.recorded, self.timeline, self.permutations)

    @cached_property
    def unstuck_labels(self) -> np.ndarray:
        """(N,) as `labels`, but with the stuck spans as they were recorded."""
        return self.timeline.later(self.renamed, self.lags, NO_LABEL)

    @cached_property
    def labels(self) -> np.ndarray:
        """(N,) each transition's own label, or NO_LABEL if that was lost."""
        return np.where(self.is_stuck, NO_LABEL, self.unstuck_labels)


def rename(labels: np.ndarray, timeline: Timeline, by_run: dict[int, np.ndarray]) -> np.ndarray:
    renamed = labels.copy()
    for run, permutation in by_run.items():
        rows = slice(timeline.starts[run], timeline.stops[run])
        renamed[rows] = np.where(labels[rows] == NO_LABEL, NO_LABEL, permutation[labels[rows]])
    return renamed
