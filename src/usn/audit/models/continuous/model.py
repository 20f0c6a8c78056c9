"""The action model of continuous actions."""

from collections.abc import Iterator
from functools import cached_property, partial
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import ndimage

from usn.audit.batches import Batch
from usn.audit.faults import count_of
from usn.audit.models.base import ActionModel
from usn.audit.models.continuous.channels import Channels, Habits, find_levels, nearest_level
from usn.audit.models.continuous.couplings import STRIDE, STRONG
from usn.audit.models.continuous.evidence import SMALLEST_CHANGE, ChannelEvidence
from usn.audit.models.continuous.inverse_dynamics import InverseDynamics
from usn.audit.models.continuous.motion import Motion
from usn.audit.models.continuous.regression import FOLDS, SOUND_WITHIN, TrainingSet
from usn.audit.models.continuous.robot import Robot
from usn.audit.models.copies import is_echo
from usn.audit.options import Options
from usn.audit.sampling import FEWEST_EPISODES, FEWEST_ROWS, SAMPLE_ROWS, evenly, split_into_folds
from usn.audit.summing_up import listed
from usn.audit.trust import BARELY_PREDICTED, WELL_PREDICTED, Grade
from usn.runtime.progress import progress_bar

LEAST_SPREAD = 0.02  # At the scale of the robot.
QUANTILES = (0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99)
SPARSE = (
    "Most steps have no action, so those that have one were not judged. Audit the filled copy to "
    "check them."
)


class ContinuousModel(ActionModel):
    def __init__(self, sample: Batch, options: Options, is_sparse: bool = False) -> None:
        super().__init__(sample, options)
        recorded = sample.recorded
        self._dynamics: InverseDynamics | None = None
        self._explained, self._levels = np.zeros(recorded.n_actions), dict[int, np.ndarray]()
        self._is_sound = np.ones((recorded.n_episodes, recorded.n_actions), bool)
        self._spreads: dict[int, Spread] = {}
        with progress_bar("Learning what the actions do", 2) as advance:
            self._robot = robot = Robot(sample, self.period)
            advance()
            rows = np.flatnonzero(robot.motion.rows_after >= np.median(robot.reach))
            if not is_sparse and len(robot.columns) and len(rows) >= FEWEST_EPISODES * FEWEST_ROWS:
                self._fit(evenly(rows, 2 * SAMPLE_ROWS))
        self.copies, self.followers = robot.copies, robot.followers
        self._is_judged = np.isin(range(recorded.n_actions), [*self._spreads])
        self._channels = self._describe_channels()
        if is_sparse:
            self.copies, self.grade = [], Grade("limited", [SPARSE])
            robot.couplings = [None] * recorded.n_actions  # They are those of the stand-ins.
        else:
            self._sum_up()

    def _fit(self, rows: np.ndarray) -> None:
        robot, episodes = self._robot, self.sample.recorded.episodes
        actions, motion, folds = robot.actions, robot.motion, split_into_folds(episodes, FOLDS)[0]
        is_held = (actions[rows] == actions[rows - 1]).all(axis=1)
        # Where commands are mostly held, as with a keypad, the other rows are too few.
        is_held &= 3 * is_held.mean() < 2
        taught, numbers = np.unique(episodes[rows], return_inverse=True)
        training = TrainingSet(rows, folds[rows], numbers, is_held)
        self._dynamics = InverseDynamics(robot, training, self.options.seed)
        predicted = self._dynamics.predict(motion, np.arange(len(actions)), folds)
        is_sound = list(map(training.are_sound, actions[rows].T, predicted[rows].T))
        self._is_sound[taught[numbers]] = np.transpose(is_sound)
        robot.recouple(self._is_sound[episodes])
        for channel in np.flatnonzero(np.ptp(actions, axis=0)).tolist():
            own, expected = actions[:, channel], predicted[:, channel]
            pair = own[rows], expected[rows]
            usual, share = rows[training.usual(*pair)], training.explained(*pair)
            self._explained[channel] = share
            # The model guesses at a switch that the state lacks from the task's phase, which is
            # no evidence. So only a value that the switch never takes is doubted.
            is_unseen = robot.couplings[channel] is None or share < WELL_PREDICTED
            if is_unseen and (levels := find_levels(own, episodes)) is not None:
                self._levels[channel] = levels
                self._is_sound[:, channel] = np.bincount(episodes, ~np.isin(own, levels)) == 0
            elif share >= 2 * BARELY_PREDICTED:
                given = [values[usual] for values in circumstances(motion, expected)]
                least = LEAST_SPREAD * robot.scale[channel]
                self._spreads[channel] = Spread(given, np.abs(own - expected)[usual], least)

    def _describe_channels(self) -> Channels:
        robot, recorded = self._robot, self.sample.recorded
        names, is_sound = recorded.observation_space.feature_names, self._is_sound
        is_usual = (is_sound | ~is_sound.any(axis=0))[recorded.episodes]
        is_explained = (self._explained >= WELL_PREDICTED) | ~self._is_judged
        # Unless it is named for the action, a column that equals it may be a measurement.
        is_copied = np.zeros_like(is_explained)
        for copy in robot.copies:
            is_copied[copy.channel or 0] |= copy.is_exact and not is_echo(names[copy.column])
        columns = np.array([own.column if own else -1 for own in robot.couplings])
        states = np.pad(robot.motion.states[robot.motion.of_rows], [(0, 0), (0, 1)])[:, columns]
        firsts = recorded.first_rows[1:]
        return Channels(
            centre=np.mean(robot.actions, axis=0, where=is_usual),
            scale=robot.scale,
            low=np.min(robot.actions, axis=0, where=is_usual, initial=np.inf),
            high=np.max(robot.actions, axis=0, where=is_usual, initial=-np.inf),
            is_sure=self._is_judged & (self._explained >= STRONG),
            is_matched=robot.is_matched,
            is_known=is_explained & ~is_copied & (is_sound.sum(axis=0) >= FEWEST_EPISODES),
            levels=self._levels,
            conventions={c: (sign, by, names[at]) for c, at, sign, by in robot.conventions()},
            copies=[(own, names[own.column]) for own in robot.copies if own.share < 1 / 2],
            angles=robot.angles,
            habits=Habits(np.split(robot.actions, firsts), is_sound, robot.scale),
            is_copied=is_copied,
            followers=(
                columns,
                Habits(np.split(states, firsts), is_sound, states.std(axis=0) + 1e-12),
            ),
            stillness=robot.stillness(),
        )

    def evidence(self, batch: Batch) -> Iterator[ChannelEvidence]:
        return iter(self._of_sample) if batch is self.sample else self._evidence(batch)

    @cached_property
    def _of_sample(self) -> list[ChannelEvidence]:
        return list(self._evidence(self.sample))

    def _evidence(self, batch: Batch) -> Iterator[ChannelEvidence]:
        robot = self._robot
        motion, actions = robot.read(batch)
        guess, weights = actions, np.zeros(actions.shape, np.float32)
        if self._dynamics:
            folds, _ = split_into_folds(batch.recorded.episodes, FOLDS)
            guess = self._dynamics.predict(motion, np.arange(len(actions)), folds)
        for channel, spread in self._spreads.items():
            lead = -own.lag if (own := robot.couplings[channel]) else -1
            is_shown = (motion.rows_after >= robot.reach[channel]) & (motion.rows_before > lead)
            weights[:, channel] = is_shown / spread(circumstances(motion, guess[:, channel]))
        for channel, levels in self._levels.items():
            known = guess if self._explained[channel] >= WELL_PREDICTED else actions
            guess[:, channel] = nearest_level(known[:, channel], levels)
            weights[:, channel] = 1 / (LEAST_SPREAD * robot.scale[channel])
        states, is_moving = motion.states[motion.of_rows], robot.is_moving(motion)
        for start, stop in pairwise([*batch.recorded.first_rows.tolist(), len(actions)]):
            rows = slice(start, stop)
            near = robot.angles.nearest(guess[rows], actions[rows])
            others = partial(self._other_guesses, motion, rows, near)
            by_row = weights[rows], states[rows], is_moving[rows], motion.is_reset[rows]
            yield ChannelEvidence(actions[rows], near, *by_row, self._channels, others)

    def _other_guesses(self, motion: Motion, rows: slice, near: np.ndarray) -> Iterator[np.ndarray]:
        if self._dynamics is not None:
            steps = np.arange(rows.start, rows.stop)
            for fold in range(FOLDS):
                guess = self._dynamics.predict(motion, steps, np.full(len(steps), fold))
                yield self._robot.angles.nearest(guess, near)

    def residuals(self) -> list[np.ndarray]:
        residuals = []
        for own in self._of_sample:
            # A held command may be stuck, in however many episodes.
            is_new = np.diff(own.actions, axis=0, prepend=np.nan) != 0
            residuals.append((own.actions - own.guess) * own.weights * self._is_judged * is_new)
        # An error in part of an episode may be physics, and so is part of what is usual.
        typical = np.array([np.median(np.abs(own), axis=0) for own in residuals])
        is_usual = typical <= SOUND_WITHIN * np.maximum(np.median(typical, axis=0), 1 / 2)
        is_usual &= self._is_sound | (typical <= 1)
        return [np.where(kept, own, np.nan) for kept, own in zip(is_usual, residuals, strict=True)]

    def differ(self, actions: np.ndarray, answers: np.ndarray) -> np.ndarray:
        errors = np.abs(actions - answers.reshape(actions.shape))
        return (errors > SMALLEST_CHANGE * self._robot.scale).any(axis=1)

    def transitions(self) -> tuple[np.ndarray, np.ndarray]:
        rows = evenly(np.arange(len(self._robot.actions)))
        features = self._robot.motion.window(rows, []).reshape(len(rows), -1)
        return rows, np.arcsinh(features / (features.std(axis=0) + 1e-12))

    def channel_table(self) -> pd.DataFrame:
        recorded, links = self.sample.recorded, self._robot.couplings
        states = np.array(recorded.observation_space.feature_names)[self._robot.columns]
        judged = {
            "constant": np.ptp(recorded.actions, axis=0) == 0,
            "values only": np.isin(range(len(links)), [*self._levels]),
            "yes": self._is_judged,
        }
        return pd.DataFrame(
            {
                "channel": range(recorded.n_actions),
                "name": recorded.label_names,
                "explained": self._explained.round(3) if self._dynamics else np.nan,
                "judged": np.select(list(judged.values()), list(judged), "no"),
                "follower": [link and str(states[link.column]) for link in links],
                "relation": [link and link.relation for link in links],
                "lag": pd.array([link and link.lag for link in links], "Int64"),
            }
        )

    def _sum_up(self) -> None:
        channels, robot = self.channel_table(), self._robot
        if self._dynamics is None:
            self.findings.append(
                "The actions were not judged: there are too few rows, or no state column but "
                "copies of them."
            )
            return
        if len(lags := channels["lag"].dropna()) and lags.min() >= 0:
            rows = count_of(lags.max(), "row")
            rows = f"{lags.min()} to {rows}" if np.ptp(lags) else rows
            normal = "That lag is normal, and no fault."
            self.findings.append(f"The states follow their commands after {rows}. {normal}")
        for judged, reason in {
            "constant": "never change, so cannot be judged",
            "values only": "do not show in the states, so are checked only for unusual values",
            "no": "do not show in the states, so cannot be judged",
        }.items():
            if names := list(map(repr, channels.loc[channels["judged"] == judged, "name"])):
                self.findings.append(f"Channels that {reason}: {listed(names)}.")
        if not self._is_judged.any():
            return
        self.predictability = float(np.median(self._explained[channels["judged"] != "constant"]))
        works = 2 * robot.actions.std(axis=0) >= robot.scale
        self.grade = Grade("good" if self._channels.is_sure[works].mean() >= 3 / 4 else "limited")
        if self.sample.recorded.n_episodes < 2 * FEWEST_EPISODES:
            few = "There are too few episodes to tell a miscalibrated one from the rest."
            self.grade = Grade("limited", [few])


def circumstances(motion: Motion, predicted: np.ndarray) -> list[np.ndarray]:
    """(N,) each, for one channel. It errs more in fast motion, where a joint stalls or a command
    has no effect, and where an episode cuts the window."""
    steps = np.abs(np.diff(predicted, append=0)) * (motion.rows_after > 1)
    activity = ndimage.uniform_filter1d(steps, STRIDE + 1)
    return [activity, predicted, motion.rows_after, motion.rows_before]


class Spread:
    """The usual size of one channel's Laplace errors: a product of a factor for each circumstance.

    The factors are medians, so that faults do not widen it.

    Args:
        errors: (n,) sizes, in rows that are taken for sound.
        least: what matters at all. A simulator is exact, and rounding is no fault.
    """

    def __init__(self, given: list[np.ndarray], errors: np.ndarray, least: float) -> None:
        left, self._least, self._curves = np.maximum(errors / np.log(2), least), least, []
        for values in given:
            bins = np.searchsorted(np.quantile(values, QUANTILES), values)
            curve = pd.DataFrame({"at": values, "factor": left}).groupby(bins).median().to_numpy().T
            self._curves.append(curve)
            left = left / np.interp(values, *curve)

    def __call__(self, given: list[np.ndarray]) -> np.ndarray:
        factors = [np.interp(own, *curve) for own, curve in zip(given, self._curves, strict=True)]
        # Faster than any usual motion, the error grows in step with the speed.
        beyond = np.maximum(given[0] / max(self._curves[0][0, -1], self._least), 1)
        return np.maximum(np.prod(factors, axis=0) * beyond, self._least)
