"""Episodes of any length side by side, each at the same few phases."""

import numpy as np

from usn.audit.episode import LONGEST_LAG
from usn.audit.models.continuous.channels import PHASES
from usn.audit.models.continuous.couplings import MATCHED_WITHIN, STRIDE
from usn.audit.sampling import evenly
from usn.data.value import Demonstrations


class Courses:
    """`rows` is (E, phases). `states` and `actions` have their columns as a third axis."""

    def __init__(self, recorded: Demonstrations, episodes: np.ndarray) -> None:
        # A first reading may be left over from the episode before.
        steps = 1 + np.rint(PHASES * (recorded.lengths[episodes, None] - 2 - STRIDE)).astype(int)
        self.rows = recorded.first_rows[episodes, None] + steps
        self.states = recorded.observations[self.rows].astype(np.float32)
        self.actions = recorded.actions[self.rows].astype(np.float32)
        self._recorded, self._last_rows = recorded, recorded.last_rows[episodes, None]

    def matched(self) -> tuple[np.ndarray, np.ndarray]:
        """The channels that a column of the state follows closely in some episodes, and those."""
        few = evenly(np.arange(len(self.rows)), 100)
        states, channels = self.states[few], np.moveaxis(self.actions[few], 2, 0)[..., None]
        scale = np.maximum(states.std(axis=1), np.abs(states).mean(axis=1)) + 1e-30
        gaps = np.full((len(channels), *scale.shape), np.inf)
        for lag in range(0, LONGEST_LAG, STRIDE):
            later = self._recorded.observations[np.minimum(self.rows + lag, self._last_rows)[few]]
            gaps = np.minimum(gaps, [np.abs(own - later).mean(axis=1) / scale for own in channels])
        gaps.sort(axis=1)
        columns = gaps[:, : -(-len(few) // 3)].mean(axis=1).argmin(axis=1)
        nearest = gaps[range(len(gaps)), : max(2, len(few) // 20), columns].mean(axis=1)
        found = np.flatnonzero(
            (nearest < MATCHED_WITHIN) & np.ptp(self.actions, axis=(0, 1)).astype(bool)
        )
        return found, columns[found]
