"""Which columns to read, where a state has so many that the network would drown in the rest."""

import numpy as np
from gymnasium import spaces
from scipy import stats

from usn.audit.sampling import STRETCHES, at_most, commonest
from usn.learners.data import Transitions

MOST_COLUMNS_UNASKED = 32


def columns_that_matter(
    transitions: Transitions, labels: np.ndarray, stream: np.random.Generator
) -> np.ndarray:
    """(columns,) bool: those whose value or change goes with the labels, if they are few."""
    states = np.asarray(transitions.observations)
    everything = np.ones(states.shape[1], bool)
    if len(everything) <= MOST_COLUMNS_UNASKED:
        return everything
    rows = at_most(np.arange(len(states)), stream)
    views = [states[rows].astype(np.float32)]
    if transitions.next_observations is not None:
        views.append(np.asarray(transitions.next_observations)[rows] - views[0])
    one_hot = 1.0 * (labels[rows, None] == commonest(labels))
    scores = np.vstack([_t_scores(view, one_hot - one_hot.mean(axis=0)) for view in views])
    # A column too many does little harm, so the odds that an unrelated one passes are even.
    threshold = stats.t.isf(0.5 / 2 / scores.size, min(STRETCHES, len(rows)) - 1)
    matters = (np.abs(scores) > threshold).any(axis=0)
    # A choice among many is spread over flags, each too rare to prove itself.
    leaves = [leaf for _, leaf in transitions.observation_space.leaves]
    is_choice = [isinstance(leaf, spaces.Discrete | spaces.MultiDiscrete) for leaf in leaves]
    matters |= np.repeat(is_choice, [spaces.flatdim(leaf) for leaf in leaves])
    # If most columns are related to the labels, the others may matter too.
    return matters if 0 < 2 * matters.sum() <= len(matters) else everything


def _t_scores(values: np.ndarray, centred_labels: np.ndarray) -> np.ndarray:
    """(labels, columns), of covariances with ranks. Neighbouring rows are alike, so the error is
    taken over long stretches of them."""
    ranks = stats.rankdata(values, axis=0) - (len(values) + 1) / 2
    stretches = np.array_split(np.arange(len(values)), min(STRETCHES, len(values)))
    products = np.stack([centred_labels[rows].T @ ranks[rows] for rows in stretches])
    return products.mean(axis=0) / (stats.sem(products) + 1e-9)
