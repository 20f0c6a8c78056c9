"""Fitting the label model by maximum likelihood, with a member for each fold."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from usn.audit.models.categorical.examples import Examples, Minibatch
from usn.audit.models.categorical.inverse_dynamics import LabelModel, entropy, first_choices
from usn.audit.sampling import CHUNK_ROWS, FEWEST_EPISODES, NO_LABEL, split_into_folds
from usn.audit.trust import FEWEST_TO_COUNT
from usn.objectives.positive import generalised_cross_entropy
from usn.runtime.progress import progress_bar
from usn.runtime.seeds import random_stream

if TYPE_CHECKING:
    from usn.audit.models.categorical.features import Features

FOLDS, UPDATES = 2, 1200
LEARNING_RATE = 1e-2
LARGEST_BATCH = 512
# More passes than this, and a network memorises the wrong labels of a small file.
MOST_EPOCHS = 30
FEWEST_UPDATES = 150

# Stages, as shares of the updates. The likelihood has poor optima, so the classifier is first
# warmed up alone: by cross-entropy, which loses no action, turning into GCE, which finds the mode.
GCE_FROM = 0.15
LIKELIHOOD_FROM = 0.4
GCE_EXPONENT = 0.7

# Doubt about the action and noise in the label can explain the same data. A price on doubt settles
# the tie: where the transition could decide, it does.
DOUBT_PRICE = 0.05
# A rare action takes the others' reliability until its own rows say otherwise.
RELIABILITY_PENALTY = 2e-3
STATE_PENALTY = 1e-4
KNOWN_WEIGHT = 0.3


@dataclass(frozen=True, eq=False)
class Guidance:
    """What ties the classifier's outputs to the actions' names.

    Attributes:
        known: rows whose true actions are known; there may be none.
        rows: where the first of them stand in the file. Each is held out of its own fold's
            member after the warm-up, so that it can still test the result.
        start: what to warm up on, when most labels may be wrong. None means the labels.
    """

    known: Examples
    rows: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    start: Examples | None = None


@dataclass(frozen=True, eq=False)
class FoldModels:
    """Member f of `model` was trained without the rows whose entry in `folds` is f.

    On very few rows it `knows_by_heart` even the wrong labels, and so has no opinion of its own.
    """

    model: LabelModel
    folds: np.ndarray
    knows_by_heart: bool

    def from_transitions(self, recorded: Examples) -> np.ndarray:
        """(N, K) out-of-fold P(action | s, s'), which no nearby label has touched."""
        return self._out_of_fold(recorded.without_previous(), self.model.actions)

    def logits(self, recorded: Examples) -> np.ndarray:
        """(N, K): the logarithm of `from_transitions`."""
        return self._out_of_fold(recorded.without_previous(), self.model.log_actions)

    @torch.no_grad()
    def in_sample(self, recorded: Examples) -> np.ndarray:
        """(N, K) the mean P(action | s, s') of the members that did train on each row."""
        if self.knows_by_heart:
            return self.from_transitions(recorded)
        n_members, blind = self.folds.max() + 1, recorded.without_previous()
        pieces = np.array_split(np.arange(len(recorded)), 1 + len(recorded) // CHUNK_ROWS)
        means = np.empty((len(recorded), self.model.n_actions), np.float32)
        for rows in pieces:
            answers = self.model.actions(blind.batch(np.tile(rows, (n_members, 1)))).numpy()
            saw = self.folds[rows] != np.arange(n_members)[:, None]
            means[rows] = (answers * saw[:, None]).sum(axis=0).T / (n_members - 1)
        return means

    def mistakes(self, recorded: Examples) -> np.ndarray:
        """(N, K) out-of-fold P(the row's label | action, s, the label is wrong)."""
        labelled = replace(recorded, actions=recorded.actions.clip(min=0))
        return self._out_of_fold(labelled, self.model.share_of_mistakes)

    def posterior(self, recorded: Examples) -> np.ndarray:
        """(N, K) out-of-fold P(action | s, s', label, previous label)."""
        return self._out_of_fold(recorded, self.model.posterior)

    def committed_likelihoods(self, recorded: Examples) -> np.ndarray:
        """(N,) out-of-fold; see `LabelModel.committed_likelihoods`."""
        return self._out_of_fold(recorded, self.model.committed_likelihoods)[:, 0]

    @torch.no_grad()
    def _out_of_fold(self, recorded: Examples, answer: Callable[[Minibatch], Tensor]) -> np.ndarray:
        own_rows = [np.flatnonzero(self.folds == fold) for fold in range(self.folds.max() + 1)]
        longest = max(map(len, own_rows))
        padded = np.stack([np.resize(rows, longest) for rows in own_rows])
        pieces = np.array_split(padded, 1 + longest // CHUNK_ROWS, axis=1)
        answers = torch.cat([answer(recorded.batch(rows)).mT for rows in pieces], dim=1).numpy()
        in_order = np.empty((len(recorded), answers.shape[-1]), np.float32)
        in_order[padded] = answers
        return in_order


def count_folds(n_rows: int) -> int:
    """Half of a large sample is enough to learn from. A small one cannot spare as much."""
    return FOLDS if n_rows > FOLDS * LARGEST_BATCH else FEWEST_EPISODES


def fit(
    features: "Features",
    recorded: Examples,
    guidance: Guidance | None,
    seed: int,
    warm: FoldModels | None = None,
) -> FoldModels:
    """Train a model for each fold on the other folds, for at most UPDATES.

    Rows with NO_LABEL are left out. With no guidance the fit is rough: it only warms the classifier
    up, which is several times quicker. A `warm` one of the same folds saves most of the warm-up.
    """
    is_rough, guidance = guidance is None, guidance or Guidance(recorded[:0])
    is_labelled, n_folds = recorded.actions != NO_LABEL, count_folds(len(recorded))
    folds, _ = split_into_folds(features.recorded.episodes, n_folds)
    if len(np.unique(folds[is_labelled])) < 2:
        # One member would have nothing to learn from, so the labelled rows are cut into blocks.
        folds = (np.cumsum(is_labelled) - 1).clip(min=0) * n_folds // is_labelled.sum()
    training_rows = [np.flatnonzero(is_labelled & (folds != f)) for f in range(folds.max() + 1)]
    fewest = min(map(len, training_rows))
    batch_size = int(np.clip(fewest // 20, 32, LARGEST_BATCH))
    # A rough fit and a warm one each do a part of the work.
    is_warm = warm is not None and np.array_equal(warm.folds, folds) and not warm.knows_by_heart
    most = UPDATES // (3 if is_rough else 2 if is_warm else 1)
    updates = min(most, max(FEWEST_UPDATES, MOST_EPOCHS * fewest // batch_size))
    stream = random_stream(seed, "audit", "fitting")
    seeds = stream.integers(2**32, size=len(training_rows)).tolist()
    sizes = recorded.features.shape[1], features.state_size, features.n_actions
    model = LabelModel(*sizes, seeds, least_reliability=0.5 if guidance.start is None else 0.0)

    first = 0
    if warm is not None and is_warm:
        model.classifier.load_state_dict(warm.model.classifier.state_dict())
        first = round(updates * (LIKELIHOOD_FROM - GCE_FROM / 2))

    known_folds = np.full(len(guidance.known), -1)
    known_folds[: len(guidance.rows)] = folds[guidance.rows]
    known_rows = [np.flatnonzero(known_folds != fold) for fold in range(len(training_rows))]

    # Among few known rows, one slip would be learned by heart.
    is_needed = guidance.start is not None or len(guidance.known) >= FEWEST_TO_COUNT
    is_taught = is_needed and all(map(len, known_rows))

    def draw(examples: Examples, own_rows: list[np.ndarray], count: int) -> Minibatch:
        rows = [own[stream.integers(len(own), size=count)] for own in own_rows]
        return examples.batch(np.stack(rows))

    optimiser = torch.optim.Adam(model.parameters(), fused=True)
    with progress_bar("Checking labels", updates, first) as advance:
        for update in range(first, updates):
            done = update / updates
            batch = draw(recorded, training_rows, batch_size)
            if is_rough:
                loss = _gce(model.classifier(batch.features).log_softmax(dim=1), batch, done)
            elif done >= LIKELIHOOD_FROM:
                loss = _likelihood_loss(model, batch, done)
                if is_taught:
                    known = draw(guidance.known, known_rows, batch_size)
                    loss = loss + KNOWN_WEIGHT * _cross_entropy(model, known)
            elif guidance.start is None:
                log_actions = model.log_actions(batch)
                loss = _gce(log_actions, batch, done) + _noise_loss(model, log_actions, batch)
            else:
                rows = stream.integers(len(guidance.start), size=(len(training_rows), batch_size))
                loss = _cross_entropy(model, guidance.start.batch(rows))
                loss = loss + _noise_loss(model, model.log_actions(batch), batch)
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 + math.cos(math.pi * done)) / 2
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            advance()
    return FoldModels(model, folds, updates * batch_size > MOST_EPOCHS * fewest)


def _likelihood_loss(model: LabelModel, batch: Minibatch, done: float) -> Tensor:
    log_actions = model.log_actions(batch)
    likelihood = model.likelihoods(log_actions, batch).mean()
    # Charged from the start, the price would lock the warm-up's mistakes in.
    price = DOUBT_PRICE * (2 * done >= 1 + LIKELIHOOD_FROM)
    penalty = (
        RELIABILITY_PENALTY * model.reliability_by_action.square().sum()
        + STATE_PENALTY * model.wrong_label_by_state.square().sum()
    )
    return price * entropy(log_actions).mean() - likelihood + penalty / len(batch.actions)


def _noise_loss(model: LabelModel, log_actions: Tensor, batch: Minibatch) -> Tensor:
    """Fits the noise alone, as if the classifier's first choice were the truth."""
    chances = model.label_chances(batch, by_state=False)
    return -chances.gather(1, first_choices(log_actions)).log().mean()


def _gce(log_actions: Tensor, batch: Minibatch, done: float) -> Tensor:
    exponent = GCE_EXPONENT * min(max(done / GCE_FROM, 0.01), 1)
    return generalised_cross_entropy(log_actions.gather(1, batch.actions[:, None]), exponent).mean()


def _cross_entropy(model: LabelModel, batch: Minibatch) -> Tensor:
    return functional.nll_loss(model.log_actions(batch), batch.actions)
