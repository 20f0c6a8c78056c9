"""Fitting the label model by maximum likelihood, with a member for each fold."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from usn.audit.examples import Batch, Examples
from usn.audit.model import LabelModel, entropy, first_choices
from usn.objectives.positive import generalised_cross_entropy
from usn.runtime.progress import progress_bar
from usn.runtime.seeds import random_stream

LEARNING_RATE = 1e-2
LARGEST_BATCH = 512
KNOWN_BATCH = 128
SCORING_ROWS = 2048
# More passes than this, and a network memorises the wrong labels of a small file.
MOST_EPOCHS = 30
FEWEST_UPDATES = 150

# Stages, as shares of the updates. The likelihood has poor optima, so the classifier is first
# warmed up alone: by cross-entropy, which loses no action, turning into GCE, which finds the mode.
GCE_FROM = 0.15
MISTAKES_BY_STATE_FROM = 0.35
LIKELIHOOD_FROM = 0.4
DOUBT_PRICED_FROM = 0.7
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
        start: what to warm up on, when most labels may be wrong. None means the labels.
    """

    known: Examples
    start: Examples | None = None


@dataclass(frozen=True, eq=False)
class FoldModels:
    """Member f of `model` was trained without the rows whose entry in `folds` is f."""

    model: LabelModel
    folds: np.ndarray

    def from_transitions(self, recorded: Examples) -> np.ndarray:
        """(N, K) out-of-fold P(action | s, s'), which no nearby label has touched."""
        return self._out_of_fold(recorded.without_previous(), self.model.actions)

    def posterior(self, recorded: Examples) -> np.ndarray:
        """(N, K) out-of-fold P(action | s, s', label, previous label)."""
        return self._out_of_fold(recorded, self.model.posterior)

    def committed_likelihoods(self, recorded: Examples) -> np.ndarray:
        """(N,) out-of-fold; see `LabelModel.committed_likelihoods`."""
        return self._out_of_fold(recorded, self.model.committed_likelihoods)[:, 0]

    @torch.no_grad()
    def _out_of_fold(self, recorded: Examples, answer: Callable[[Batch], Tensor]) -> np.ndarray:
        own_rows = [np.flatnonzero(self.folds == fold) for fold in range(self.folds.max() + 1)]
        longest = max(map(len, own_rows))
        padded = np.stack([np.resize(rows, longest) for rows in own_rows])
        pieces = np.array_split(padded, 1 + longest // SCORING_ROWS, axis=1)
        answers = torch.cat([answer(recorded.batch(rows)).mT for rows in pieces], dim=1).numpy()
        in_order = np.empty((len(recorded), answers.shape[-1]), np.float32)
        in_order[padded] = answers
        return in_order


def fit_folds(
    recorded: Examples,
    folds: np.ndarray,
    guidance: Guidance,
    *,
    state_size: int,
    n_actions: int,
    updates: int,
    seed: int,
) -> FoldModels:
    """Train a model for each fold on the other folds, for at most `updates` updates."""
    training_rows = [np.flatnonzero(folds != fold) for fold in range(folds.max() + 1)]
    fewest = min(map(len, training_rows))
    batch_size = int(np.clip(fewest // 20, 32, LARGEST_BATCH))
    updates = min(updates, max(FEWEST_UPDATES, MOST_EPOCHS * fewest // batch_size))
    stream = random_stream(seed, "audit", "fitting")
    model = LabelModel(
        recorded.features.shape[1],
        state_size,
        n_actions,
        seeds=stream.integers(2**32, size=len(training_rows)).tolist(),
        least_reliability=0.5 if guidance.start is None else 0.0,
    )

    def draw(examples: Examples) -> Batch:
        return examples.batch(
            stream.integers(len(examples), size=(len(training_rows), KNOWN_BATCH))
        )

    optimiser = torch.optim.Adam(model.parameters(), fused=True)
    with progress_bar("Checking labels", updates) as advance:
        for update in range(updates):
            done = update / updates
            rows = [own[stream.integers(len(own), size=batch_size)] for own in training_rows]
            batch = recorded.batch(np.stack(rows))
            if done >= LIKELIHOOD_FROM:
                loss = _likelihood_loss(model, batch, done)
                if len(guidance.known):
                    loss = loss + KNOWN_WEIGHT * _cross_entropy(model, draw(guidance.known))
            elif guidance.start is None:
                log_actions = model.log_actions(batch)
                loss = _gce(log_actions, batch, done) + _noise_loss(model, log_actions, batch, done)
            else:
                loss = _cross_entropy(model, draw(guidance.start))
                loss = loss + _noise_loss(model, model.log_actions(batch), batch, done)
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 + math.cos(math.pi * done)) / 2
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            advance()
    return FoldModels(model, folds)


def _likelihood_loss(model: LabelModel, batch: Batch, done: float) -> Tensor:
    log_actions = model.log_actions(batch)
    likelihood = model.likelihoods(log_actions, batch).mean()
    # Charged from the start, the price would lock the warm-up's mistakes in.
    price = DOUBT_PRICE * (done >= DOUBT_PRICED_FROM)
    penalty = (
        RELIABILITY_PENALTY * model.reliability_by_action.square().sum()
        + STATE_PENALTY * model.wrong_label_by_state.square().sum()
    )
    return price * entropy(log_actions).mean() - likelihood + penalty / len(batch.actions)


def _noise_loss(model: LabelModel, log_actions: Tensor, batch: Batch, done: float) -> Tensor:
    """Fits the noise alone, as if the classifier's first choice were the truth."""
    chances = model.label_chances(batch, by_state=done >= MISTAKES_BY_STATE_FROM)
    return -chances.gather(1, first_choices(log_actions)).log().mean()


def _gce(log_actions: Tensor, batch: Batch, done: float) -> Tensor:
    exponent = GCE_EXPONENT * min(max(done / GCE_FROM, 0.01), 1)
    return generalised_cross_entropy(log_actions.gather(1, batch.actions[:, None]), exponent).mean()


def _cross_entropy(model: LabelModel, batch: Batch) -> Tensor:
    return functional.nll_loss(model.log_actions(batch), batch.actions)
