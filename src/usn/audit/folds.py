"""Folds that keep neighbouring steps, which are nearly copies of each other, together."""

import numpy as np

# An episode with more than this many folds' worth of rows leaves the other folds too little.
LONGEST_EPISODE = 1.5


def split_into_folds(episodes: np.ndarray, n_folds: int) -> tuple[np.ndarray, bool]:
    """Each row's fold, and whether the folds are whole episodes rather than contiguous blocks."""
    _, episode_of_row, lengths = np.unique(episodes, return_inverse=True, return_counts=True)
    if len(lengths) < n_folds or lengths.max() > LONGEST_EPISODE * len(episodes) / n_folds:
        return np.arange(len(episodes)) * n_folds // len(episodes), False
    # Dealing the episodes out by length evens the folds.
    rank = np.argsort(np.argsort(-lengths, kind="stable"))
    return (rank % n_folds)[episode_of_row], True
