"""What is known of each action channel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from usn.audit.models.continuous.angles import Angles
from usn.audit.models.copies import Copy

MOST_LEVELS = 5
# Robots start and end in much the same pose, so those tell most.
PHASES = np.array([0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1])
NEIGHBOURS = 3


@dataclass(frozen=True, eq=False)
class Channels:
    """Arrays are (C,), and in each channel's own units.

    Attributes:
        centre, scale: the mean, and the standard deviation at the scale of the robot.
        low, high: the range that sound episodes use.
        is_sure: whether the model may fill the channel in.
        is_matched: whether a state column holds the same quantity.
        is_known: whether enough sound episodes and a good enough fit show what is right.
        levels: by channel, the usual values of a switch that the state lacks.
        conventions: by channel, the sign and offset by which it differs from a state column in
            every episode, and that column's name.
        copies: state columns that equal a channel in some episodes, with their names.
        is_copied: whether a state column equals it throughout, which shows that it is in step.
        followers: the state column that follows each, or -1; and how those usually go.
        stillness: for each state column and channel, the movement that counts as one unit.
    """

    centre: np.ndarray
    scale: np.ndarray
    low: np.ndarray
    high: np.ndarray
    is_sure: np.ndarray
    is_matched: np.ndarray
    is_known: np.ndarray
    levels: Mapping[int, np.ndarray] = field(default_factory=dict)
    conventions: Mapping[int, tuple[int, float, str]] = field(default_factory=dict)
    copies: Sequence[tuple[Copy, str]] = ()
    angles: Angles | None = None
    habits: "Habits | None" = None
    is_copied: np.ndarray = field(default_factory=lambda: np.zeros(1, bool))
    followers: "tuple[np.ndarray, Habits] | None" = None
    stillness: np.ndarray | float = 1


def find_levels(values: np.ndarray, episodes: np.ndarray) -> np.ndarray | None:
    """The values that one channel takes in a third of the episodes, if it mostly takes those."""
    held = pd.DataFrame({"value": values, "episode": episodes}).drop_duplicates()
    counts = held["value"].value_counts()
    levels = counts.index[3 * counts > episodes[-1] + 1].to_numpy()
    is_switch = 0 < len(levels) <= MOST_LEVELS and np.isin(values, levels).mean() > 0.5
    # A sensor's last digit has a few values too, but they lie close together.
    return levels if is_switch and np.ptp(levels) > values.std() else None


def nearest_level(values: np.ndarray, levels: np.ndarray) -> np.ndarray:
    return levels[np.abs(values[:, None] - levels).argmin(axis=1)]


class Habits:
    """What the demonstrator usually commands, from each episode's (n, C) actions.

    Where an action and a state disagree, the model cannot tell which is wrong. This can: the right
    one still looks like the other episodes. `is_sound` is (episodes, C).
    """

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
