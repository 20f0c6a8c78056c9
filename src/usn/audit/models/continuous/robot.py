"""What a sample shows of the robot before any model is fitted."""

from collections.abc import Iterator

import numpy as np

from usn.audit.batches import Batch
from usn.audit.models.continuous.angles import Angles
from usn.audit.models.continuous.couplings import MATCHED_WITHIN, find_couplings
from usn.audit.models.continuous.motion import FAST, Motion
from usn.audit.models.copies import copies_of_channels
from usn.audit.sampling import evenly
from usn.data.outliers import outlier_bounds
from usn.errors import UsnError

MOST_STATE_COLUMNS = 64
STILL_WITHIN = 0.05  # Of a fast step.
# A channel that varies this many times as much as another is taken to have other units.
OTHER_UNITS = 100


class Robot:
    """C channels, and the S state columns that the model reads.

    Attributes:
        motion, actions: the sample's, with angles unwrapped.
        columns: (S,) their places in the state. Those of `couplings` count within them.
        relevance: (C, S) how well each column goes with each channel.
        reach: (C,) how many rows each channel takes to show, unless episodes are shorter.
        scale: (C,) each channel's standard deviation, at the scale of the robot.
    """

    def __init__(self, sample: Batch, period: float) -> None:
        recorded, timeline = sample.recorded, sample.timeline
        if recorded.observation_space.is_image:
            raise UsnError(
                "an audit of continuous actions reads the robot's state, and these observations "
                "are images. Import the joint positions or poses as the observation."
            )
        if not recorded.sequential:
            raise UsnError(
                "an audit of continuous actions needs consecutive steps, and these rows are "
                "unordered."
            )
        self._period, self._timeline = period, timeline
        # The differences of integers could wrap round.
        states = np.asarray(recorded.states, np.result_type(recorded.observations, np.float32))
        self.angles = Angles(recorded.actions, timeline)
        self._state_angles = Angles(states, timeline)
        self.copies = copies_of_channels(states, recorded.actions, timeline)
        leaks = [copy.column for copy in self.copies if copy.is_exact]
        self.columns = np.setdiff1d(np.flatnonzero(np.ptp(states, axis=0)), leaks)
        if len(self.columns) > (most := max(MOST_STATE_COLUMNS, recorded.n_actions)):
            _, relevance = find_couplings(*self.read(sample), timeline)
            self.columns = np.sort(self.columns[np.argsort(-relevance.max(axis=0))[:most]])
        self.motion, self.actions = self.read(sample)
        self.couplings, self.relevance = find_couplings(self.motion, self.actions, timeline)
        self.is_matched = np.array([bool(own and own.is_matched) for own in self.couplings])
        reach = [max(own.lag, 1) if own else 1 for own in self.couplings]
        self.reach = np.minimum(reach, np.median(self.motion.rows_after) // 2 + 1)
        self.scale = self._scale()

    @property
    def followers(self) -> dict[int, tuple[int, bool]]:
        """By channel, its column among all of the state's, and whether that is matched."""
        coupled = ((channel, own) for channel, own in enumerate(self.couplings) if own)
        return {c: (int(self.columns[own.column]), own.is_matched) for c, own in coupled}

    def read(self, batch: Batch) -> tuple[Motion, np.ndarray]:
        motion = Motion.of(batch, self.columns, self._state_angles, self._period)
        return motion, self.angles.unwrap(batch.recorded.actions, batch.timeline)

    def recouple(self, is_sound: np.ndarray) -> None:
        """Reversed episodes hide a coupling, so look again where (N, C) values are sound."""
        if not is_sound[:, [own is None for own in self.couplings]].all():
            again, _ = find_couplings(self.motion, self.actions * is_sound, self._timeline)
            self.couplings = [own or new for own, new in zip(self.couplings, again, strict=True)]

    def is_moving(self, motion: Motion) -> np.ndarray:
        """(N, C) where the state column that follows a channel moves in answer, if one does."""
        rows = np.arange(len(motion.of_rows))
        is_moving = np.ones((len(rows), len(self.couplings)), bool)
        for channel, own in enumerate(self.couplings):
            if own:
                before, after = (motion.later(rows, own.lag + by, own.column) for by in (-2, 1))
                steps = np.abs(after - before)
                is_moving[:, channel] = steps > STILL_WITHIN * np.quantile(evenly(steps), FAST)
        return is_moving

    def conventions(self) -> Iterator[tuple[int, int, int, float]]:
        """A channel and a state column that are one quantity but for a sign and an offset."""
        rows = evenly(np.arange(len(self.actions)))
        for channel, own in enumerate(self.couplings):
            if not own or own.is_matched or own.relation == "rate" or self.angles.turns[channel]:
                continue
            command = self.actions[rows, channel]
            state = self.motion.later(rows, own.lag, own.column)
            sign = 1 if np.cov(command, state)[0, 1] > 0 else -1
            gaps, near = command - sign * state, MATCHED_WITHIN * command.std()
            offset = float(np.median(gaps)) * bool(abs(np.median(gaps)) > near)
            if np.abs(gaps - np.median(gaps)).mean() < near and (sign < 0 or offset):
                yield channel, int(self.columns[own.column]), sign, offset

    def stillness(self) -> np.ndarray:
        """(S + C,) each column's and channel's deviation, or far more if it is only jitter."""
        values = np.hstack([self.motion.states[self.motion.of_rows], self.actions])
        bends = np.diff(values, 2, axis=0, prepend=values[[0, 0]])
        jitter = np.median(np.abs(evenly(bends)), axis=0)
        return np.maximum(values.std(axis=0), jitter / STILL_WITHIN) + 1e-12

    def _scale(self) -> np.ndarray:
        """Each channel's deviation, drawn toward that of the channels that do the work.

        A position's is drawn further, since a load moves every joint about as far from its command.
        """
        own = self.actions.clip(*outlier_bounds(self.actions)).std(axis=0, dtype=np.float64)
        peers = [own[own <= OTHER_UNITS * deviation] for deviation in own]
        working = np.array([np.quantile(others, 0.85, method="lower") for others in peers])
        of_positions = np.clip(2 * own, working / 2, working)
        return np.maximum(own, np.where(self.is_matched, of_positions, working / 10)) + 1e-12
