"""Samples and folds, so that no statistic costs more on a larger file."""

import numpy as np

from usn.spaces.actions import NO_LABEL as NO_LABEL

SAMPLE_ROWS = 10_000
CHUNK_ROWS = 2000  # The features of so many fit in the cache.
MOST_LABELS = 16
FEWEST_ROWS, FEWEST_EPISODES = 30, 5  # To tell anything from.
# Neighbouring rows are alike, so a standard error is taken over this many long stretches.
STRETCHES = 40


def at_most(rows: np.ndarray, stream: np.random.Generator, count: int = SAMPLE_ROWS) -> np.ndarray:
    """The rows, or a random `count` of them."""
    return rows if len(rows) <= count else np.sort(stream.choice(rows, count, replace=False))


def evenly(rows: np.ndarray, count: int = SAMPLE_ROWS) -> np.ndarray:
    """At most `count` of them, whatever the seed. The stride is uneven, so no rhythm hides."""
    return rows[np.linspace(0, len(rows) - 1, min(count, len(rows)), dtype=int)]


def commonest(labels: np.ndarray) -> np.ndarray:
    """The labels that occur, from the commonest on, and at most MOST_LABELS of them."""
    values, counts = np.unique(labels[labels != NO_LABEL], return_counts=True)
    return values[np.argsort(-counts, kind="stable")[:MOST_LABELS]]


def split_into_folds(episodes: np.ndarray, n_folds: int) -> tuple[np.ndarray, bool]:
    """Each row's fold, and whether the folds are whole episodes rather than contiguous blocks.

    Neighbouring steps are nearly copies of each other, so they stay together.
    """
    _, episode_of_row, lengths = np.unique(episodes, return_inverse=True, return_counts=True)
    if len(lengths) < n_folds or 2 * lengths.max() > len(episodes):
        return np.arange(len(episodes)) * n_folds // len(episodes), False
    # Dealing the episodes out by length evens the folds.
    rank = np.argsort(np.argsort(-lengths, kind="stable"))
    return (rank % n_folds)[episode_of_row], True
