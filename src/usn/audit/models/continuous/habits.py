"""What the demonstrator usually commands, whatever the states say.

Where an action and a state disagree, the model cannot tell which is wrong. This can: the right
one still looks like the other episodes.
"""

import numpy as np

# Robots start and end in much the same pose, so those tell most.
PHASES = np.array([0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1])
NEIGHBOURS = 3


class Habits:
    """Args: episodes: the (n, C) actions of each. is_sound: (episodes, C)."""

    def __init__(self, episodes: list[np.ndarray], is_sound: np.ndarray, scale: np.ndarray) -> None:
        self._courses, self._is_sound = np.array(list(map(_course, episodes))), is_sound
        spread = np.median(np.abs(self._courses - np.median(self._courses, axis=0)), axis=0)
        self._spread = spread + scale / 10

    def distance(self, actions: np.ndarray, channels: np.ndarray) -> float:
        """From the nearest sound episodes, in these channels."""
        gaps = (np.abs(self._courses - _course(actions)) / self._spread)[:, :, channels]
        distances = gaps.mean(axis=(1, 2))[self._is_sound[:, channels].all(axis=1)]
        # The nearest of all may be the episode itself.
        return float(np.sort(distances)[1 : 1 + NEIGHBOURS].sum()) + 1e-9


def _course(actions: np.ndarray) -> np.ndarray:
    return actions[np.rint(PHASES * (len(actions) - 1)).astype(int)]
