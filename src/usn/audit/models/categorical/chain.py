"""A hidden Markov chain: what transitions say of actions, and how labels follow from those."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from usn.audit.sampling import NO_LABEL
from usn.audit.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Chain:
    """All of it is out of fold and calibrated.

    Attributes:
        probabilities: (N, K) P(action | transition), which no nearby label has touched.
        persistence: the factor by which repeating the previous action is likelier than that.
        reliability: (K,) the probability that a label which is not stale is right.
        staleness: the probability that a label merely repeats the one before.
        mistakes: (K, K) P(label | action, the label is wrong).
        shares: (K,) how often each action is taken.
        slips: the share of rows on which `probabilities` should be ignored, sure as they seem.
        spread: the share of the wrong labels that fall evenly, whatever the state suggests.
    """

    probabilities: np.ndarray
    persistence: float
    reliability: np.ndarray
    staleness: float
    mistakes: np.ndarray
    shares: np.ndarray
    slips: float
    spread: float

    @cached_property
    def confusion(self) -> np.ndarray:
        """(K, K) P(label | action, the label is not stale)."""
        wrong = (1 - self.reliability[:, None]) * self.mistakes
        return (np.diag(self.reliability) + wrong).astype(np.float32)

    @cached_property
    def label_probabilities(self) -> np.ndarray:
        """(N, K) P(label | transition)."""
        return self.probabilities @ self.confusion

    @property
    def scattered_rate(self) -> float:
        return float(1 - self.shares @ self.reliability)

    @property
    def usual_log_likelihood(self) -> float:
        """Of a label, given a transition that shows its action."""
        return float(-self.shares @ special.entr(self.confusion).sum(axis=1))

    def log_odds_against(self, labels: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
        """How much likelier each transition finds its own choice than the label; 0 for none."""
        probabilities = self.probabilities[rows]
        of_labels = probabilities[np.arange(len(labels)), labels]
        return np.log(probabilities.max(axis=1) / of_labels) * (labels != NO_LABEL)

    def blurred(self) -> "Chain":
        """With the slips mixed into the probabilities."""
        mixed = (1 - self.slips) * self.probabilities + self.slips / len(self.shares)
        return replace(self, probabilities=mixed, slips=0)

    def log_likelihoods(self, labels: np.ndarray, timeline: Timeline) -> np.ndarray:
        """(N, M) log P(label | the transitions and labels so far), for M readings of the labels.

        Args:
            labels: (N, M). The result is 0 where one is NO_LABEL.
        """
        fits, extra = np.empty(labels.shape, np.float32), np.float32(self.persistence - 1)
        # NO_LABEL is -1, and so picks the last column.
        by_label = np.pad(self.confusion, [(0, 0), (0, 1)], constant_values=1) + np.float32(1e-12)
        beliefs = previous = None
        for rows in timeline.lockstep:
            # Actions go first, since NumPy is slow along a short last axis.
            label, joint = labels[rows], self.probabilities[rows].T[..., None]
            given = by_label.take(label, axis=1)
            if beliefs is not None and previous is not None:
                previous, before = previous[: len(rows)], beliefs[:, : len(rows)]
                stale = np.float32(self.staleness) * ((previous != NO_LABEL) & (label != NO_LABEL))
                given *= 1 - stale
                given += stale * (label == previous)
                before /= 1 + extra * joint
                joint = joint * (before.sum(axis=0) + extra * before)
            beliefs, previous = joint * given, label
            fits[rows] = totals = beliefs.sum(axis=0)
            beliefs /= totals
        return np.log(fits, out=fits)

    def posterior(self, labels: np.ndarray, mistakes: np.ndarray, timeline: Timeline) -> np.ndarray:
        """(N, K) P(action | every transition and label of its run), by forward-backward.

        Args:
            mistakes: (N, K) P(the row's label | action, state, the label is wrong).
        """
        size, extra = self.probabilities.shape[1], np.float32(self.persistence - 1)
        previous, evenly = timeline.later(labels, -1, NO_LABEL), self.spread / (size - 1)

        def explained(rows: np.ndarray) -> np.ndarray:
            """P(action | transition) P(label | action)."""
            label, before = labels[rows, None], previous[rows, None]
            wrong = (1 - self.reliability) * ((1 - self.spread) * mistakes[rows] + evenly)
            fresh = np.where(label == np.arange(size), self.reliability, wrong)
            given = fresh + self.staleness * (before != NO_LABEL) * ((label == before) - fresh)
            return self.probabilities[rows] * np.where(label == NO_LABEL, 1, given + 1e-12)

        beliefs, steps = np.empty_like(self.probabilities), timeline.lockstep
        beliefs[steps[0]] = _normalised(explained(steps[0]))
        for rows in steps[1:]:
            before = beliefs[rows - 1] / (1 + extra * self.probabilities[rows])
            arriving = before.sum(axis=1, keepdims=True) + extra * before
            beliefs[rows] = _normalised(explained(rows) * arriving)
        future = np.ones((len(steps[0]), size), np.float32)
        for rows in steps[:0:-1]:
            ahead = explained(rows) * future[: len(rows)]
            leaving = ahead.sum(axis=1, keepdims=True) + extra * ahead
            future[: len(rows)] = _normalised(leaving / (1 + extra * self.probabilities[rows]))
            beliefs[rows - 1] = _normalised(beliefs[rows - 1] * future[: len(rows)])
        return beliefs


def _normalised(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=1, keepdims=True)
