"""One fit of the inverse-dynamics model: linear, and a network where that explains too little."""

from dataclasses import replace

import numpy as np

from usn.audit.continuous.lessons import Lessons
from usn.audit.continuous.recording import Recording
from usn.audit.continuous.ridge import Ridge

NETWORK_BELOW, NETWORK_ADVANTAGE = (0.9, 0.98), 0.95
LENIENT_ADVANTAGE = 0.6
# A prediction this far outside all recorded values comes from a state that is new to the model.
WILD_FROM = 3.0


def predict(
    recording: Recording, lessons: Lessons, folds: np.ndarray, stream: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(N, C) predictions out of fold, where they are wild, and (C,) which are the network's."""
    rows, (anchors, is_anchored) = lessons.rows, _anchors(recording)
    ridge = Ridge.fit(recording.motion, lessons, anchors[rows], is_anchored)
    both = np.hsplit(ridge.predict(recording.motion, folds), 2)
    strict, lenient = (anchors + part for part in both)
    is_excused = np.zeros((recording.episodes[-1] + 1, len(is_anchored)), bool)
    is_excused[recording.episodes[rows]] = _are_excused(strict[rows], lenient[rows], lessons)[
        lessons.episodes
    ]
    unbounded = np.where(is_excused[recording.episodes], lenient, strict)
    predicted = unbounded.clip(*recording.bounds)
    is_wild = (np.abs(unbounded - predicted) > WILD_FROM) & ~is_anchored

    is_poor = (np.transpose(lessons.explained(predicted[rows])) < NETWORK_BELOW).all(axis=1)
    is_bent = is_poor & recording.moves & ~is_anchored
    is_bent &= np.ptp(lessons.folds) > 0  # Or one member would have nothing to learn from.
    if is_bent.any():
        from usn.audit.continuous.network import predict_by_network

        hard, linear = replace(lessons, targets=lessons.targets[:, is_bent]), predicted[:, is_bent]
        bent = predict_by_network(recording.motion, hard, linear, folds, stream)
        ours, theirs = (np.abs(hard.targets - own[rows]) for own in (bent, linear))
        gains = NETWORK_ADVANTAGE * theirs - ours
        # A network can also win by learning the stuck commands.
        is_better = (gains.sum(axis=0) > 0) & ((gains * ~lessons.is_held).sum(axis=0) > 0)
        is_bent[is_bent] = is_better
        predicted[:, is_bent] = bent[:, is_better].clip(*recording.bounds[:, is_bent])
    return predicted, is_wild, is_bent


def _anchors(recording: Recording) -> tuple[np.ndarray, np.ndarray]:
    """(N, C) the later state if a channel commands that very quantity, else 0; and (C,) where."""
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
