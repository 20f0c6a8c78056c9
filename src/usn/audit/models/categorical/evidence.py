"""What the label model makes of one episode."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from usn.audit.episode import FRAGILE, PHYSICS, Evidence, Hypothesis
from usn.audit.sampling import FEWEST_ROWS, NO_LABEL

if TYPE_CHECKING:
    from usn.audit.models.categorical.region import Region

# No action explains a transition whose misfit is this many nats more than usual.
MOST_SURPRISE = 2.0


@dataclass(frozen=True, eq=False)
class LabelEvidence(Evidence):
    """n steps. The logger's regimes are those of the likeliest path through the episode.

    Attributes:
        probabilities: (n, K) P(action | transition), which no nearby label has touched.
        doubts: (n,) P(the label is wrong | all of the episode).
        certainty: (n,) P(the guess is right | all of the episode).
        is_shown: (n,) whether a transition or an annotator speaks for the guess.
        lags: (n,) how many rows later each transition's label stands.
        aligned: (n,) that label, or NO_LABEL if it was lost.
        renamed: (n,) the labels under the permutation that the episode shows, if it shows one.
        dropped: (n,) about how many rows are missing after each.
        is_reset: (n,) whether the next row starts another episode.
        surprises: (n,) the logarithm of the forward model's misfit, from 0 for a usual one.
        in_sample: (n,) the choices of the members that trained on these rows.
        mended: (n,) the guess, but in a `region` as the forward model would have it.
        rates: two shares of the whole recording's labels: those that are scattered errors, and
            those that the model may deny though they are right.
        is_often_stuck: whether stuck spans hold more wrong labels than the model makes errors.
        errs_when_surprised: whether it may deny labels more often where it is surprised.
        excess_errors: how many more labels are wrong than that, in all.
        shared_lag: that of every label in the recording, if they have one.
    """

    actions: np.ndarray
    guess: np.ndarray
    probabilities: np.ndarray
    doubts: np.ndarray
    certainty: np.ndarray
    is_shown: np.ndarray
    lags: np.ndarray
    is_stuck: np.ndarray
    aligned: np.ndarray
    renamed: np.ndarray
    dropped: np.ndarray
    is_reset: np.ndarray
    surprises: np.ndarray
    in_sample: np.ndarray
    mended: np.ndarray
    rates: tuple[float, float] = (0, 0)
    is_often_stuck: bool = False
    errs_when_surprised: bool = True
    excess_errors: float = 0
    shared_lag: int = 0
    region: "Region | None" = None
    has_effects: bool = True

    @classmethod
    def none(cls, labels: np.ndarray, n_actions: int, shared_lag: int = 0) -> Self:
        """That of a model which knows nothing."""
        same = ["actions", "guess", "aligned", "renamed", "in_sample", "mended"]
        zero = [
            "doubts",
            "certainty",
            "is_shown",
            "lags",
            "is_stuck",
            "dropped",
            "is_reset",
            "surprises",
        ]
        by_row: Any = dict.fromkeys(same, labels) | dict.fromkeys(zero, np.zeros(len(labels), bool))
        even = np.broadcast_to(1 / n_actions, (len(labels), n_actions))
        return cls(**by_row, probabilities=even, shared_lag=shared_lag)

    @cached_property
    def causes(self) -> np.ndarray:
        """(n,) the kind of fault that accounts for each label which is not the guess, or ""."""
        is_moved = (self.aligned == NO_LABEL) | (self.guess == self.aligned)
        by_kind = {
            "": self.guess == self.actions,
            "stuck": self.is_stuck,
            "swapped": self.guess == self.renamed,
            "lag": (self.lags != 0) & is_moved,
        }
        return np.select(list(by_kind.values()), list(by_kind), "scattered")

    def log_probabilities(self, actions: np.ndarray) -> np.ndarray:
        return np.log(self.probabilities[np.arange(len(actions)), actions])

    def filled(self, actions: np.ndarray, is_lost: np.ndarray) -> np.ndarray:
        return np.where(is_lost, self.guess, actions)

    def without(self, cells: np.ndarray) -> Self:
        return replace(self, guess=np.where(cells, self.actions, self.guess))

    def suspicion(self, scores: np.ndarray) -> np.ndarray:
        is_denied = self.guess != self.actions
        return np.where(is_denied, np.minimum(self.doubts, scores), np.maximum(self.doubts, scores))

    def objection(self, before: np.ndarray, hypothesis: Hypothesis) -> str:
        if not self.has_effects:
            return "with no next states, an unusual choice looks like a wrong label"
        rows = np.flatnonzero(hypothesis.fix != before)
        if self.errs_when_surprised and len(rows) and self.surprises[rows].mean() > MOST_SURPRISE:
            return PHYSICS
        # In a state that no other episode visits, a held-out model can be sure and wrong. One that
        # trained there knows better, and seldom learns a wrong label by heart.
        n_learned = np.count_nonzero(self.in_sample[rows] == before[rows])
        if n_learned > len(rows) / 3 + 2 * (hypothesis.kind == "scattered"):
            return FRAGILE
        is_brief = hypothesis.kind == "stuck" and 4 * len(rows) < FEWEST_ROWS
        is_stray = hypothesis.kind == "scattered" or (is_brief and not self.is_often_stuck)
        if is_stray and self.rates[0] < self.rates[1]:
            return "the recording has no more such errors than the model itself makes"
        return ""
