"""The action that the states imply at each row, and how far off that usually is."""

from dataclasses import dataclass, replace

import numpy as np

from usn.audit.continuous.lessons import PER_MOTION, Lessons
from usn.audit.continuous.recording import Recording
from usn.audit.continuous.ridge import Ridge
from usn.audit.continuous.spread import spread_of
from usn.audit.continuous.switches import by_levels, find_levels
from usn.audit.folds import split_into_folds

FOLDS = 4
MOST_LESSONS = 40_000
JUDGED_FROM, SURE_FROM, SWITCH_SURE_FROM = 0.5, 0.9, 0.95
NETWORK_BELOW, NETWORK_ADVANTAGE = 0.85, 0.85
LENIENT_ADVANTAGE = 0.6
# A prediction this far outside all recorded values comes from a state that is new to the model.
WILD_FROM = 3.0
# What is left of a normal error's variance without its worst quarter.
KEPT_SHARE, KEPT_VARIANCE = 0.75, 0.37


@dataclass(frozen=True, eq=False)
class Expectation:
    """All of it is out of fold, and in standard deviations of each channel.

    Attributes:
        predicted, spread: (N, C).
        explained: (C,) the share of each channel's variance, faults aside.
        is_switch: (C,) where only the channel's usual values are known; see `switches`.
        is_sound: (episodes, C) where the episode fits about as well as most.
    """

    predicted: np.ndarray
    spread: np.ndarray
    explained: np.ndarray
    is_switch: np.ndarray
    is_sound: np.ndarray

    @property
    def is_judged(self) -> np.ndarray:
        return (self.explained >= JUDGED_FROM) & ~self.is_switch

    @property
    def is_sure(self) -> np.ndarray:
        """(C,) whether the model may fill the channel in."""
        return (self.explained >= SURE_FROM) & ~self.is_switch


def form_expectation(recording: Recording, stream: np.random.Generator) -> Expectation:
    actions, episodes = recording.actions, recording.episodes
    rows = np.sort(stream.permutation(recording.rows_to_learn_from)[:MOST_LESSONS])
    folds, _ = split_into_folds(episodes, FOLDS)
    taught, own_numbers = np.unique(episodes[rows], return_inverse=True)
    lessons = Lessons(rows, folds[rows], own_numbers, actions[rows])

    def for_every_episode(values: np.ndarray, default: bool) -> np.ndarray:
        whole = np.full((episodes[-1] + 1, actions.shape[1]), default)
        whole[taught] = values
        return whole

    anchors, is_anchored = _anchors(recording)
    ridge = Ridge.fit(recording.motion, lessons, anchors[rows], is_anchored)
    strict, lenient = (
        anchors + part for part in np.hsplit(ridge.predict(recording.motion, folds), 2)
    )
    is_excused = for_every_episode(_are_excused(strict[rows], lenient[rows], lessons), False)
    predicted = np.where(is_excused[episodes], lenient, strict)
    is_wild = np.abs(predicted - predicted.clip(*recording.bounds)) > WILD_FROM
    predicted, strict = predicted.clip(*recording.bounds), strict.clip(*recording.bounds)

    is_hard = (_explained(predicted[rows], lessons)[0] < NETWORK_BELOW) & recording.moves
    if (is_hard := is_hard & ~is_anchored).any():
        from usn.audit.continuous.network import predict_by_network

        hard, linear = replace(lessons, targets=lessons.targets[:, is_hard]), strict[:, is_hard]
        bent = predict_by_network(recording.motion, hard, linear, folds, stream)
        ours, theirs = (np.abs(hard.targets - own[rows]).mean(axis=0) for own in (bent, linear))
        is_better = ours < NETWORK_ADVANTAGE * theirs
        predicted[:, np.flatnonzero(is_hard)[is_better]] = bent[:, is_better]
        predicted = predicted.clip(*recording.bounds)

    plainly, faults_aside = _explained(predicted[rows], lessons)
    explained = np.maximum(plainly, faults_aside) * recording.moves
    is_switch = np.zeros(len(explained), bool)
    for channel in np.flatnonzero((plainly < SWITCH_SURE_FROM) & recording.moves & ~is_anchored):
        if (levels := find_levels(actions[:, channel], episodes)) is not None:
            predicted[:, channel] = by_levels(actions[:, channel], predicted[:, channel], levels)
            is_switch[channel], explained[channel] = True, plainly[channel]

    is_sound = for_every_episode(lessons.are_sound(np.abs(lessons.targets - predicted[rows])), True)
    spread = np.empty_like(predicted)
    for channel, sound in enumerate(is_sound.T):
        own = actions[:, channel], predicted[:, channel]
        spread[:, channel] = spread_of(recording, *own, sound[episodes])
    spread[is_wild & ~is_anchored] = np.inf
    return Expectation(predicted, spread, explained, is_switch, is_sound)


def _anchors(recording: Recording) -> tuple[np.ndarray, np.ndarray]:
    """(N, C) the later state, where a channel commands that very quantity, and else 0; and (C,) where."""
    anchors, rows = np.zeros_like(recording.actions), np.arange(len(recording.actions))
    for channel, twin in enumerate(recording.twins):
        if twin is not None:
            later = recording.motion.later(rows, twin.lag, twin.column)
            anchors[:, channel] = (later - recording.centre[channel]) / recording.scale[channel]
    return anchors, np.array([twin is not None for twin in recording.twins])


def _are_excused(strict: np.ndarray, lenient: np.ndarray, lessons: Lessons) -> np.ndarray:
    """(E, C) where episodes with like states err alike, as under a load or against an obstacle.

    An error that stays the same while the joint moves is no such thing.
    """
    errors = lessons.targets - strict
    by_strict = lessons.by_episode(np.abs(errors))
    by_lenient = lessons.by_episode(np.abs(lessons.targets - lenient))
    unsteadiness = lessons.deviation(errors)
    is_steady = (unsteadiness < 0.3 * by_strict) & (lessons.deviation(strict) > 5 * unsteadiness)
    return (by_lenient < LENIENT_ADVANTAGE * by_strict) & ~is_steady


def _explained(predicted: np.ndarray, lessons: Lessons) -> tuple[np.ndarray, np.ndarray]:
    """(C,) in the sound episodes; and without their worst rows, since all may hold faults."""
    targets, errors = lessons.targets, np.abs(lessons.targets - predicted)
    is_sound = lessons.are_sound(errors)[lessons.episodes]
    allowance = PER_MOTION * np.abs(predicted - np.median(predicted[::4], axis=0))
    relative = errors / (errors.mean(axis=0) + allowance + 1e-9)
    is_kept = is_sound & (relative <= np.quantile(relative[::4], KEPT_SHARE, axis=0))

    def unexplained(weights: np.ndarray) -> np.ndarray:
        variance = np.average((targets - np.average(targets, 0, weights)) ** 2, 0, weights)
        return (np.average(errors**2, 0, weights) + 1e-12) / (variance + 1e-12)

    plainly, aside = unexplained(is_sound + 1e-9), unexplained(is_kept + 1e-9) / KEPT_VARIANCE
    return (1 - plainly).clip(0, 1), (1 - aside).clip(0, 1)
