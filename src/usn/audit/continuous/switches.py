"""Channels with a few values, such as a gripper that the state lacks.

The model guesses at one from the phase of the task, which is no evidence. So only a value that the
switch never takes is doubted.
"""

import numpy as np
import pandas as pd

MOST_LEVELS = 5


def find_levels(values: np.ndarray, episodes: np.ndarray) -> np.ndarray | None:
    """The values that one channel takes in many episodes, if it takes few others."""
    held = pd.DataFrame({"value": values, "episode": episodes}).drop_duplicates()
    shares = held["value"].value_counts() / (episodes[-1] + 1)
    levels = shares.index[shares > 0.4].to_numpy()
    is_switch = 0 < len(levels) <= MOST_LEVELS and np.isin(values, levels).mean() > 0.6
    # A sensor's last digit has a few values too, but they lie close together.
    return levels if is_switch and np.ptp(levels) > values.std() else None


def by_levels(values: np.ndarray, predicted: np.ndarray, levels: np.ndarray) -> np.ndarray:
    nearest = levels[np.abs(predicted[:, None] - levels).argmin(axis=1)]
    return np.where(np.isin(values, levels), values, nearest)
