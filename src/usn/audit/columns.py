"""Which columns to read, where a state has so many that the network would drown in the rest."""

import numpy as np
from gymnasium import spaces
from scipy import stats

from usn.audit.examples import at_most, commonest
from usn.learners.data import Transitions

MOST_COLUMNS_UNASKED = 32
SAMPLE_ROWS = 10_000
MOST_LABELS = 16
STRETCHES = 40
# The probability that any unrelated column passes for a related one.
SIGNIFICANCE = 0.5
# If more than this share of the columns is related to the labels, the others may matter too.
FEW = 0.5


def columns_that_matter(
    transitions: Transitions, labels: np.ndarray, stream: np.random.Generator
) -> np.ndarray:
    """(columns,) bool: those whose value or change goes with the labels, if they are few."""
    states = np.asarray(transitions.observations)
    everything = np.ones(states.shape[1], bool)
    if len(everything) <= MOST_COLUMNS_UNASKED:
        return everything
    rows = at_most(np.arange(len(states)), SAMPLE_ROWS, stream)
    views = [states[rows].astype(np.float32)]
    if transitions.next_observations is not None:
        views.append(np.asarray(transitions.next_observations)[rows] - views[0])
    one_hot = 1.0 * (labels[rows, None] == commonest(labels, MOST_LABELS))
    scores = np.vstack([_t_scores(view, one_hot - one_hot.mean(axis=0)) for view in views])
    bar = stats.t.isf(SIGNIFICANCE / 2 / scores.size, min(STRETCHES, len(rows)) - 1)
    matters = (np.abs(scores) > bar).any(axis=0)
    # A choice among many is spread over flags, each too rare to prove itself.
    leaves = [leaf for _, leaf in transitions.observation_space.leaves]
    is_choice = [isinstance(leaf, spaces.Discrete | spaces.MultiDiscrete) for leaf in leaves]
    matters |= np.repeat(is_choice, [spaces.flatdim(leaf) for leaf in leaves])
    return matters if 0 < matters.mean() <= FEW else everything


def _t_scores(values: np.ndarray, centred_labels: np.ndarray) -> np.ndarray:
    """(labels, columns), of covariances with ranks. Neighbouring rows are alike, so the error is
    taken over long stretches of them."""
    ranks = stats.rankdata(values, axis=0) - (len(values) + 1) / 2
    stretches = np.array_split(np.arange(len(values)), min(STRETCHES, len(values)))
    products = np.stack([centred_labels[rows].T @ ranks[rows] for rows in stretches])
    return products.mean(axis=0) / (stats.sem(products) + 1e-9)
