"""Naming the actions when most labels are wrong and nothing else is given.

Suppose that a label is right with one chance, whatever the state and the action. Wrong labels
vary with both, so a classifier that mistakes one action for another sees that chance vary too, and
explains the labels less well. Small models start from many guesses at the chance, and the likeliest
wins.
"""

import math

import numpy as np
import torch
from scipy import stats
from scipy.optimize import linear_sum_assignment

from usn.audit.models.categorical import fitting
from usn.audit.models.categorical.examples import Examples, Minibatch
from usn.audit.models.categorical.inverse_dynamics import LabelModel, entropy, first_choices
from usn.audit.sampling import SAMPLE_ROWS, at_most
from usn.audit.thresholds import FALSE_ALARM_RATE
from usn.noise.measures import confusion_matrix
from usn.runtime.progress import progress_bar
from usn.runtime.seeds import random_stream

FIRST_RELIABILITIES = (*np.linspace(0.08, 0.45, 12), 0.6, 0.8)
HIDDEN = (32,)
UPDATES = 600
# Set free at once, every start would slide to the same easy optimum.
RELIABILITY_FREE_FROM = 0.5
# An action that goes unused early on is never found again, but a rare one should not be forced.
# So every other member is paid at first for using all the actions.
VARIETY_REWARD = 0.03
# Shares of a label that differ by no more than this, beyond sampling error, count as equal.
EQUAL_SHARES = 0.03
LEAST_GAIN = 0.002  # nats a row


def guess_under_uniform_rate(
    recorded: Examples, state_size: int, n_actions: int, seed: int
) -> Examples | None:
    """Rows with a guess at their true actions, or None if no model explains the labels at all."""
    stream = random_stream(seed, "audit", "uniform_rate")
    recorded = recorded.without_previous()
    everything = np.arange(len(recorded))
    unseen = at_most(everything, stream, min(SAMPLE_ROWS, len(recorded) // 4))
    model = _search(recorded[np.setdiff1d(everything, unseen)], state_size, n_actions, stream)

    batch = _for_every_member(recorded, unseen)
    with torch.no_grad():
        likelihood, winner = model.committed_likelihoods(batch).mean(dim=(1, 2)).max(dim=0)
        groups = first_choices(model.log_actions(batch))[winner, 0].numpy()
    counts = confusion_matrix(groups, recorded.actions[unseen], n_actions)
    occupied = counts[np.ix_(counts.any(axis=1), counts.any(axis=0))]
    if stats.chi2_contingency(occupied).pvalue > FALSE_ALARM_RATE / len(FIRST_RELIABILITIES):
        return None
    ignoring_state = -np.average(stats.entropy(occupied, axis=1), weights=occupied.sum(axis=1))
    if likelihood < ignoring_state + LEAST_GAIN:
        groups = _names_if_symmetric(counts)[groups]
    return Examples.unordered(recorded.features[unseen], groups)


def explains_better(
    challenger: fitting.FoldModels, holder: fitting.FoldModels, recorded: Examples, rows: np.ndarray
) -> bool:
    """A tie goes to the holder: pairflip at a rate r is also the reverse flip at 1 - r."""
    gains = challenger.committed_likelihoods(recorded) - holder.committed_likelihoods(recorded)
    return bool(gains[rows].mean() > LEAST_GAIN + 2 * stats.sem(gains[rows]))


def _search(
    recorded: Examples, state_size: int, n_actions: int, stream: np.random.Generator
) -> LabelModel:
    seeds = stream.integers(2**32, size=len(FIRST_RELIABILITIES)).tolist()
    model = LabelModel(recorded.features.shape[1], state_size, n_actions, seeds, hidden=HIDDEN)
    model.set_reliabilities(FIRST_RELIABILITIES)
    variety_rewards = VARIETY_REWARD * (torch.arange(len(seeds)) % 2)
    parts = [
        model.classifier.parameters(),
        [model.wrong_label, model.wrong_label_by_state],
        [model.reliability],
    ]
    optimiser = torch.optim.Adam([{"params": part} for part in parts], fused=True)
    with progress_bar("Naming the actions", UPDATES) as advance:
        for update in range(UPDATES):
            done = update / UPDATES
            rows = stream.integers(len(recorded), size=fitting.LARGEST_BATCH)
            batch = _for_every_member(recorded, rows)
            log_actions = model.log_actions(batch)
            variety = entropy((log_actions.exp().mean(dim=2) + 1e-8).log())
            loss = (
                -model.likelihoods(log_actions, batch).mean()
                + fitting.DOUBT_PRICE * done * entropy(log_actions).mean()
                - (1 - done) * (variety_rewards * variety).mean()
            )
            paces = (2, 1, done >= RELIABILITY_FREE_FROM)
            for group, pace in zip(optimiser.param_groups, paces, strict=True):
                group["lr"] = pace * fitting.LEARNING_RATE * (1 + math.cos(math.pi * done)) / 2
            model.zero_grad()
            loss.backward()
            optimiser.step()
            advance()
    return model


def _for_every_member(recorded: Examples, rows: np.ndarray) -> Minibatch:
    return recorded.batch(np.tile(rows, (len(FIRST_RELIABILITIES), 1)))


def _names_if_symmetric(counts: np.ndarray) -> np.ndarray:
    """Under symmetric noise every label's share is constant, so several namings fit equally.

    Only the true one also makes the wrong labels even. Failing that, the groups keep their names.

    Args:
        counts: (K, K), the labels of the rows that the winning model put in each group.
    """
    namings = [linear_sum_assignment(counts, maximize=most)[1] for most in (True, False)]
    best = min(namings, key=lambda names: _unevenness(counts[:, names]))
    return best if _unevenness(counts[:, best]) <= 1 else np.arange(len(counts))


def _unevenness(counts: np.ndarray) -> float:
    """How far the wrong labels' shares stray from their mean, where 1 is the most allowed."""
    is_wrong = ~np.eye(len(counts), dtype=bool)
    totals = np.broadcast_to(counts.sum(axis=1, keepdims=True), counts.shape)[is_wrong]
    expected = totals * counts[is_wrong].sum() / totals.sum()
    allowed = EQUAL_SHARES * totals + 3 * np.sqrt(expected) + 1
    return float((np.abs(counts[is_wrong] - expected) / allowed).max())
