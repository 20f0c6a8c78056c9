"""How each annotator errs: Dawid and Skene's model, with a prior for each row.

`votes` are (N, A) labels, with NO_LABEL where an annotator gave none.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from usn.audit.sampling import FEWEST_ROWS, NO_LABEL

# Until their labels say otherwise, an annotator is taken to have got so many right and wrong.
FIRST_RIGHT, FIRST_WRONG = 9.0, 1.0
ROUNDS = 20


@dataclass(frozen=True, eq=False)
class Annotators:
    """A annotators of K actions.

    Attributes:
        counts: (A, K, K) expected. Rows are true actions, columns labels.
        overlaps: (A, A) how much more often two give the same wrong label than independent
            annotators would, from 0 to 1.
    """

    counts: np.ndarray
    overlaps: np.ndarray

    @classmethod
    def presumed(cls, n_annotators: int, n_actions: int) -> Self:
        return cls(np.zeros((n_annotators, n_actions, n_actions)), np.eye(n_annotators))

    @classmethod
    def given(cls, votes: np.ndarray, posterior: np.ndarray) -> Self:
        """The maximisation step, from (N, K) probabilities of the true actions."""
        size = posterior.shape[1]
        counts = np.empty((votes.shape[1], size, size))
        for own, labels in zip(counts, votes.T, strict=True):
            rows = np.flatnonzero(labels != NO_LABEL)
            own[:] = [np.bincount(labels[rows], column, size) for column in posterior[rows].T]
        return cls(counts, np.eye(len(counts)))

    @property
    def confusions(self) -> np.ndarray:
        """(A, K, K) P(label | action). A rare action takes after the annotator's others."""
        size, totals = self.counts.shape[1], self.counts.sum(axis=(1, 2))
        right = np.trace(self.counts, axis1=1, axis2=2) + FIRST_RIGHT
        accuracy = (right / (totals + FIRST_RIGHT + FIRST_WRONG))[:, None, None]
        usual = np.where(np.eye(size, dtype=bool), accuracy, (1 - accuracy) / (size - 1))
        smoothed = self.counts + (FIRST_RIGHT + FIRST_WRONG) * usual
        return smoothed / smoothed.sum(axis=2, keepdims=True)

    def log_likelihoods(self, votes: np.ndarray) -> np.ndarray:
        """(N, K) of each row's votes. Annotators who repeat each other share one vote."""
        total = np.zeros((len(votes), self.counts.shape[1]), np.float32)
        has_voted = votes != NO_LABEL
        for at, confusion in enumerate(np.log(self.confusions)):
            rows, others = np.flatnonzero(has_voted[:, at]), np.flatnonzero(self.overlaps[at])
            sharers = has_voted[np.ix_(rows, others)] @ self.overlaps[at, others]
            total[rows] += confusion.T[votes[rows, at]] / sharers[:, None]
        return total

    def posterior(self, votes: np.ndarray, log_prior: np.ndarray) -> np.ndarray:
        return special.softmax(self.log_likelihoods(votes) + log_prior, axis=1)

    def refitted(self, votes: np.ndarray, log_prior: np.ndarray) -> "Annotators":
        """By expectation-maximisation, given (N, K) what else is known of each row."""
        annotators = self
        for _ in range(ROUNDS):
            posterior = annotators.posterior(votes, log_prior)
            annotators = self.given(votes, posterior).with_overlaps(votes, posterior.argmax(axis=1))
        return annotators

    def with_overlaps(self, votes: np.ndarray, actions: np.ndarray) -> Self:
        """The share of each pair's errors that coincide, beyond chance."""
        has_voted = (votes != NO_LABEL).astype(np.float32)
        errs = has_voted * (votes != actions[:, None])
        shared, own = has_voted.T @ has_voted, errs.T @ has_voted  # own: among the pair's rows.
        both, expected = errs.T @ errs, own * own.T / np.maximum(shared, 1)
        kappas = (both - expected) / np.maximum(np.minimum(own, own.T) - expected, 1)
        is_clear = (both - expected > 3 * np.sqrt(expected) + 3) & (shared >= FEWEST_ROWS)
        return type(self)(self.counts, np.maximum(kappas * is_clear, np.eye(len(both))))


def dawid_skene(votes: np.ndarray, n_actions: int) -> tuple[Annotators, np.ndarray]:
    """The annotators and the (N, K) posterior from the votes alone, by expectation-maximisation."""
    annotators, log_shares = Annotators.presumed(votes.shape[1], n_actions), np.zeros(n_actions)
    has_votes = (votes != NO_LABEL).any(axis=1)
    for _ in range(ROUNDS):
        posterior = annotators.posterior(votes, log_shares)
        annotators = Annotators.given(votes, posterior)
        log_shares = np.log(posterior[has_votes].sum(axis=0) + 1)
    return annotators, annotators.posterior(votes, log_shares)
