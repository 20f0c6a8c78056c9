"""The action that the states imply: linear in a window of them, and a network where that fails."""

import warnings

import numpy as np

from usn.audit.models.continuous.couplings import STRONG
from usn.audit.models.continuous.motion import Motion
from usn.audit.models.continuous.regression import FOLDS, Regression, TrainingSet
from usn.audit.models.continuous.robot import Robot
from usn.audit.sampling import CHUNK_ROWS, FEWEST_ROWS
from usn.audit.thresholds import RAREST

# An arm trails its command by up to about 30 rows. The network reads only the first two.
OFFSETS = (2, 6, -4, -2, -1, 1, 3, 4, 8, 11, 16, 23, 32)
COLUMNS_READ = 12
HIDDEN, UPDATES, LEARNING_RATE = (64, 64), 1200, 3e-3  # Of the network.


class InverseDynamics:
    """A channel reads its matched state column alone, or else the columns that go best with it."""

    def __init__(self, robot: Robot, training: TrainingSet, seed: int) -> None:
        motion, actions, couplings = robot.motion, robot.actions, robot.couplings
        self._matches = {c: own for c, own in enumerate(couplings) if own and own.is_matched}
        self._columns = [
            [self._matches[c].column] if c in self._matches else np.argsort(-own)[:COLUMNS_READ]
            for c, own in enumerate(robot.relevance)
        ]
        targets, rows = actions[training.rows], training.rows
        # A state that is new to the model can make it predict anything, unless it is the answer.
        room, self._scale = np.where(robot.is_matched, np.inf, 0), targets.std(axis=0)
        self._bounds = targets.min(axis=0) - room, targets.max(axis=0) + room
        window, gaps = motion.window(rows, OFFSETS), targets - self._anchors(motion, rows)
        self._regressions = [
            Regression.fit(_flat(window[:, :, own]), gaps[:, c], training, c in self._matches)
            for c, own in enumerate(self._columns)
        ]
        self._network: Network | None = None
        predicted = linear = self.predict(motion, rows, training.folds)
        shares = np.array(list(map(training.explained, targets.T, linear.T)))
        is_hard = (shares < STRONG) & (self._scale > 0) & ~robot.is_matched
        self._nonlinear = hard = np.flatnonzero(is_hard)
        was_taught = np.zeros(len(rows), bool)
        # Only the network can tell which episodes and rows it should not have learned from.
        for _ in range(3 if len(hard) else 0):
            is_sound = np.all([training.are_sound(targets[:, c], predicted[:, c]) for c in hard], 0)
            is_taught = (is_sound | (4 * is_sound.mean() < 1)) & ~training.is_held
            is_wild = np.abs(targets - predicted)[:, hard] > self._scale[hard] / 2
            is_taught &= ~is_wild.any(axis=1) | (self._network is None)
            if (is_taught != was_taught).mean() < RAREST or is_taught.sum() < FEWEST_ROWS:
                break
            missed = ((targets - linear)[:, hard] / self._scale[hard]).clip(-2, 2)
            inputs, was_taught = self._inputs(window, linear)[is_taught], is_taught
            self._network = Network(inputs, missed[is_taught], training.folds[is_taught], seed)
            self._is_better = np.ones(len(hard), bool)
            predicted = self.predict(motion, rows, training.folds)
            ours = np.abs(targets - predicted)[is_taught].mean(axis=0)
            theirs = np.abs(targets - linear)[is_taught].mean(axis=0)
            self._is_better = (ours < STRONG * theirs)[hard]

    def predict(self, motion: Motion, rows: np.ndarray, folds: np.ndarray) -> np.ndarray:
        """(n, C) for each row, by the member that did not see its fold."""
        predicted = np.empty((len(rows), len(self._columns)), np.float32)
        for fold in np.unique(folds).tolist():
            own = np.flatnonzero(folds == fold)
            for at in np.array_split(own, 1 + len(own) // CHUNK_ROWS):
                predicted[at] = self._by_member(motion, rows[at], fold)
        return predicted

    def _by_member(self, motion: Motion, rows: np.ndarray, fold: int) -> np.ndarray:
        window, predicted = motion.window(rows, OFFSETS), self._anchors(motion, rows)
        for channel, own in enumerate(self._regressions):
            predicted[:, channel] += own.predict(_flat(window[:, :, self._columns[channel]]), fold)
        predicted = predicted.clip(*self._bounds)
        if self._network and self._is_better.any():
            hard = self._nonlinear
            missed = self._network.predict(self._inputs(window, predicted), fold)
            predicted[:, hard] += self._is_better * self._scale[hard] * missed
        return predicted.clip(*self._bounds)

    def _anchors(self, motion: Motion, rows: np.ndarray) -> np.ndarray:
        """(n, C) the later state if a channel commands that very quantity, and else 0."""
        anchors = np.zeros((len(rows), len(self._columns)))
        for channel, own in self._matches.items():
            anchors[:, channel] = motion.later(rows, own.lag, own.column)
        return anchors

    def _inputs(self, window: np.ndarray, linear: np.ndarray) -> np.ndarray:
        columns = np.unique(np.concatenate([self._columns[c] for c in self._nonlinear]))
        return np.hstack([_flat(window[:, :5, columns]), linear[:, self._nonlinear]])


def _flat(window: np.ndarray) -> np.ndarray:
    return window.reshape(len(window), -1)


class Network:
    """For what no linear model explains, such as a dead zone. Member f never saw fold f."""

    def __init__(
        self, features: np.ndarray, targets: np.ndarray, folds: np.ndarray, seed: int
    ) -> None:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPRegressor

        self._centre = np.median(features, axis=0)
        scale = np.abs(features - self._centre).mean(axis=0)
        self._scale = np.where(scale > 1e-6 * np.abs(self._centre), 2 * scale, np.inf)
        inputs, self._members = self._squashed(features), []
        for fold in range(FOLDS):
            rows = np.flatnonzero((folds != fold) | (not np.ptp(folds)))
            member = MLPRegressor(
                hidden_layer_sizes=HIDDEN,
                learning_rate_init=LEARNING_RATE,
                max_iter=min(1 + UPDATES * 200 // len(rows), 50),
                random_state=seed + fold,
            )
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                member.fit(inputs[rows], targets[rows].astype(np.float32).squeeze())
            self._members.append(member)

    def predict(self, features: np.ndarray, fold: int) -> np.ndarray:
        return self._members[fold].predict(self._squashed(features)).reshape(len(features), -1)

    def _squashed(self, features: np.ndarray) -> np.ndarray:
        return np.arcsinh((features - self._centre) / self._scale, dtype=np.float32)
