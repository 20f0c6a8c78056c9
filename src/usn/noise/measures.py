"""What noise did to a set of labels."""

import numpy as np


def confusion_matrix(actions: np.ndarray, labels: np.ndarray, n_actions: int) -> np.ndarray:
    """(K, K) counts: rows are true actions, columns the labels that they were given, if any."""
    pairs = actions.astype(np.int64) * n_actions + labels
    return np.bincount(pairs[labels >= 0], minlength=n_actions**2).reshape(n_actions, n_actions)
