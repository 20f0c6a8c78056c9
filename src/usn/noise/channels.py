"""What the action channels are like, which decides where a fault falls and how large it is."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from usn.noise.checks import position_of

if TYPE_CHECKING:
    from usn.data.value import Demonstrations

# A channel moves in an episode if its standard deviation there reaches both of these shares: of
# its own in the whole recording, and of the upper quartile of all the channels'.
OF_ITS_OWN, OF_THE_OTHERS = 0.25, 0.1
# A column is the same quantity as a channel if it explains this much of its variance unscaled.
MATCHING_VARIANCE = 0.5
MATCHING_ROWS = 20_000


class Channels:
    """Measured on the true actions, so that one fault does not change the size of the next."""

    def __init__(self, demonstrations: "Demonstrations", true_actions: np.ndarray) -> None:
        self._demonstrations, self._actions = demonstrations, true_actions
        self.mean = true_actions.mean(axis=0, dtype=np.float64)
        self.low, self.high = true_actions.min(axis=0), true_actions.max(axis=0)
        self.spread = np.where(self.low < self.high, true_actions.std(axis=0, dtype=np.float64), 0)

    def position(self, channel: int | str, kind: str) -> int:
        return position_of(channel, self._demonstrations.label_names, "channel", "recording", kind)

    @cached_property
    def moves(self) -> np.ndarray:
        """(episodes, channels) bool."""
        episodes = np.split(self._actions, self._demonstrations.first_rows[1:])
        spreads = np.array([actions.std(axis=0, dtype=np.float64) for actions in episodes])
        least = np.maximum(OF_ITS_OWN * self.spread, OF_THE_OTHERS * np.quantile(self.spread, 0.75))
        return (spreads >= least) & (self.spread > 0)

    @cached_property
    def is_switch(self) -> np.ndarray:
        """(channels,) whether it only ever takes two values, as a gripper may."""
        return ((self._actions == self.low) | (self._actions == self.high)).all(axis=0)

    @cached_property
    def columns(self) -> dict[int, int]:
        """By channel, the state's column that holds the same quantity: by name, else by value."""
        from scipy.optimize import linear_sum_assignment

        data = self._demonstrations
        if data.observation_space.is_image:
            return {}
        features = data.observation_space.feature_names
        names = data.action_names or data.action_space.names or ()
        named = {c: features.index(name) for c, name in enumerate(names) if name in features}
        rows = slice(None, None, 1 + len(data) // MATCHING_ROWS)
        states, varied = data.states[rows].astype(np.float64), np.flatnonzero(self.spread)
        unexplained = np.ones((len(varied), states.shape[1]))
        for place, channel in enumerate(varied):
            errors = (states - self._actions[rows, channel, None]) / self.spread[channel]
            unexplained[place] = np.minimum(np.square(errors).mean(axis=0), 1)
        return {
            int(varied[place]): int(column)
            for place, column in zip(*linear_sum_assignment(unexplained), strict=True)
            if unexplained[place, column] < 1 - MATCHING_VARIANCE and column not in named.values()
        } | named
