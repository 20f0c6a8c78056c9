"""Each step's action, from its transition, its neighbours and any votes that it has."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.metrics import cohen_kappa_score
from sklearn.tree import DecisionTreeClassifier

from usn.audit.models.annotated.annotators import Annotators, dawid_skene
from usn.audit.models.categorical.checks import PLAIN_KAPPA
from usn.audit.models.categorical.features import Features
from usn.audit.sampling import FEWEST_ROWS, NO_LABEL, at_most
from usn.runtime.progress import progress_bar

# From a few labels, extremely randomised trees learn better than a network does.
FOLDS, BLOCKS, ROUNDS = 5, 20, 2
MOST_LEAF_VALUES = 200_000  # A tree keeps a number for each action in each leaf.
# No forest is surer than this, in all.
LEAST_DOUBT = 0.01
# For the logarithm of the forests' answer, and for the neighbours one and two rows away.
FIRST_WEIGHTS = np.array([1.5, 0, 0])


class Labelling(NamedTuple):
    """(N, K) probabilities of the actions.

    Attributes:
        unaided: without the row's own votes, and by a forest that never saw them.
        posterior: with them.
    """

    unaided: np.ndarray
    posterior: np.ndarray


class Labeller:
    """Forests and annotators are fitted in turn, each on what the other makes of the actions.

    Args:
        votes: (N, A), of which some are not NO_LABEL.
        known: (N,) the true actions of trusted rows, and NO_LABEL elsewhere.
    """

    def __init__(
        self, features: Features, votes: np.ndarray, known: np.ndarray, stream: np.random.Generator
    ) -> None:
        self._features, self._votes, self._known, self._stream = features, votes, known, stream
        has_label = (votes != NO_LABEL).any(axis=1) | (known != NO_LABEL)
        self.rows = rows = np.flatnonzero(has_label & features.is_usable)
        # Neighbouring steps are nearly copies of each other, so a fold is made of long blocks.
        before = np.searchsorted(rows, np.arange(len(votes))).clip(max=len(rows) - 1)
        self._folds = before * min(BLOCKS, len(rows)) // len(rows) % FOLDS
        self.annotators, self._weights = self._start(), FIRST_WEIGHTS
        with progress_bar("Learning what the actions do", ROUNDS) as advance:
            for _ in range(ROUNDS):
                # A forest's own answers stay out of its targets, or it would come to trust itself.
                targets = self.by_votes()
                self._shares = targets[rows].mean(axis=0)
                self._forests, self._held_out = self._cross_fit(targets)
                self._weigh()
                advance()

    def label(self, features: Features, votes: np.ndarray) -> Labelling:
        answers = np.asarray(sum(own.predict(features.values) for own in self._forests) / FOLDS)
        known = np.full(len(votes), NO_LABEL)
        if features is self._features:
            answers[self.rows], known = self._held_out[self.rows], self._known
        log_prior = self._clues(features, answers, votes, known) @ self._weights
        posterior = _with_known(self.annotators.posterior(votes, log_prior), known)
        return Labelling(special.softmax(log_prior, axis=1), posterior)

    def by_votes(self) -> np.ndarray:
        """(N, K) for the rows that it was fitted on, without a look at the transitions."""
        return _with_known(self.annotators.posterior(self._votes, np.zeros(1)), self._known)

    def _start(self) -> Annotators:
        """Annotators who share a mistake would outvote the others, and if it depends on the state
        a forest would learn it too. So they are first held against a tree that is too small for
        that, which learns the changes from the annotator whom it can follow best. Trusted rows
        are better still."""
        features, rows = self._features, at_most(self.rows, self._stream)
        votes, size = self._votes[rows], features.n_actions
        if (votes != NO_LABEL).sum(axis=1).max() < 2:
            return Annotators.presumed(votes.shape[1], size)
        if len(checked := self.rows[self._known[self.rows] != NO_LABEL]) >= FEWEST_ROWS:
            return _held_against(self._votes[checked], self._known[checked], size)
        changes, trees = features.values[rows, features.state_size :], []
        for labels in votes.T if features.shows_effects else ():
            if (is_own := labels != NO_LABEL).sum() >= FEWEST_ROWS * size and np.ptp(
                labels[is_own]
            ):
                tree = DecisionTreeClassifier(max_leaf_nodes=size + 1, random_state=0)
                choices = tree.fit(changes[is_own], labels[is_own]).predict(changes)
                trees.append((cohen_kappa_score(choices[is_own], labels[is_own]), choices))
        kappa, choices = max(trees, key=lambda own: own[0], default=(0, rows))
        if kappa < PLAIN_KAPPA:
            return dawid_skene(self._votes, size)[0]
        return _held_against(votes, choices, size)

    def _cross_fit(self, targets: np.ndarray) -> tuple[list[ExtraTreesRegressor], np.ndarray]:
        """A forest for each fold, and (N, K) the answers of those that did not see the rows."""
        values, forests, held_out = self._features.values, [], np.empty(targets.shape, np.float32)
        for fold in range(FOLDS):
            rows = at_most(self.rows[self._folds[self.rows] != fold], self._stream)
            forests.append(_forest(values[rows], targets[rows], self._stream))
            if (is_own := self._folds == fold).any():
                held_out[is_own] = forests[-1].predict(values[is_own])
        return forests, held_out

    def _weigh(self) -> None:
        """Fit the clues' weights and the annotators to held-out answers."""
        votes, known, rows = self._votes, self._known, at_most(self.rows, self._stream)
        clues = self._clues(self._features, self._held_out, votes, known)
        for _ in range(2):
            given = special.softmax(self.annotators.log_likelihoods(votes[rows]), axis=1)
            self._weights = _likeliest_weights(clues[rows], _with_known(given, known[rows]))
            prior = _with_known(special.softmax(clues @ self._weights, axis=1), known)
            log_prior = np.log(prior + 1e-12)
            self.annotators = self.annotators.refitted(votes[self.rows], log_prior[self.rows])

    def _clues(
        self, features: Features, answers: np.ndarray, votes: np.ndarray, known: np.ndarray
    ) -> np.ndarray:
        """(N, K, 3). A person holds a key down, so the neighbours' actions are evidence too."""
        answers = np.where(features.is_usable[:, None], answers, self._shares)
        own = np.log(answers + LEAST_DOUBT / features.n_actions, dtype=np.float32)
        alone = _with_known(self.annotators.posterior(votes, self._weights[0] * own), known)
        later = features.timeline.later
        near = [later(alone, by, 0) + later(alone, -by, 0) for by in (1, 2)]
        return np.stack([own, *near], axis=2, dtype=np.float32)


def _held_against(votes: np.ndarray, actions: np.ndarray, n_actions: int) -> Annotators:
    return Annotators.given(votes, np.eye(n_actions)[actions]).with_overlaps(votes, actions)


def _forest(
    values: np.ndarray, targets: np.ndarray, stream: np.random.Generator
) -> ExtraTreesRegressor:
    # Labels that are in doubt are better averaged. A few sure ones cannot spare one.
    doubt = 1 - targets.max(axis=1).mean()
    leaf = max(min(int(20 * doubt), len(values) // 100), targets.size // MOST_LEAF_VALUES)
    forest = ExtraTreesRegressor(
        n_estimators=100 if len(values) < 1000 else 30,
        max_features=0.5 if values.shape[1] < 100 else "sqrt",
        min_samples_leaf=1 + leaf,
        random_state=int(stream.integers(2**32)),
    )
    return forest.fit(values, targets)


def _likeliest_weights(clues: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Under a standard normal prior about the first ones.

    Args:
        given: (n, K) the likelihood of each row's votes.
    """

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        prior = special.softmax(clues @ weights, axis=1)
        likelihoods = (prior * given).sum(axis=1, keepdims=True) + 1e-12
        slope = np.einsum("nk,nkc->c", prior - prior * given / likelihoods, clues)
        away = weights - FIRST_WEIGHTS
        return away @ away / 2 - np.log(likelihoods).sum(), away + slope

    return optimize.minimize(loss, FIRST_WEIGHTS, jac=True, bounds=[(0, None)] * 3).x


def _with_known(probabilities: np.ndarray, known: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(known != NO_LABEL)
    probabilities[rows] = 0
    probabilities[rows, known[rows]] = 1
    return probabilities
