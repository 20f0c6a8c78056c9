"""Episodes that run against the predictions, or out of step with most.

A blend of two kinds of episode fits both about equally, so the errors alone do not show these.
"""

import numpy as np

from usn.audit.continuous.lessons import Lessons
from usn.audit.continuous.recording import Recording

SAMPLE_ROWS, FEWEST_EPISODES = 100_000, 12
CLEAR_CORRELATION, LEAST_MOVEMENT = 0.4, 0.2
LAGS, OUT_OF_STEP_FROM = range(-6, 7), 1.5


def find_odd_episodes(recording: Recording, predicted: np.ndarray) -> np.ndarray:
    """An (episodes,) mask."""
    is_odd = np.zeros(recording.demonstrations.n_episodes, bool)
    if len(is_odd) >= FEWEST_EPISODES:
        rows = np.arange(0, len(predicted), 1 + len(predicted) // SAMPLE_ROWS)
        sampled, own_numbers = np.unique(recording.episodes[rows], return_inverse=True)
        one_fold, none_held = np.zeros_like(rows), np.zeros((len(rows), 1), bool)
        sample = Lessons(rows, one_fold, own_numbers, recording.actions[rows], none_held)
        is_odd[sampled] = _are_reversed(sample, predicted[rows])
        is_odd[sampled] |= _are_out_of_step(recording, sample, predicted[rows])
    return is_odd


def _are_reversed(sample: Lessons, expected: np.ndarray) -> np.ndarray:
    centred = expected - sample.by_episode(expected)[sample.episodes]
    spreads = np.sqrt(sample.by_episode(centred**2)) * sample.movement + 1e-9
    correlations = sample.by_episode(centred * sample.targets) / spreads
    is_telling = np.median(np.abs(correlations), axis=0) > CLEAR_CORRELATION
    is_reversed = (correlations < -CLEAR_CORRELATION) & (sample.movement > LEAST_MOVEMENT)
    return is_reversed[:, is_telling].any(axis=1)


def _are_out_of_step(recording: Recording, sample: Lessons, expected: np.ndarray) -> np.ndarray:
    usual = np.abs(sample.targets - expected).mean(axis=0) + 1e-3

    def misfit(lag: int) -> np.ndarray:
        moved = recording.actions[recording.timeline.nearest(sample.rows, lag)]
        return sample.by_episode(np.abs(moved - expected) / usual).sum(axis=1)

    lags = np.argmin([misfit(lag) for lag in LAGS], axis=0)
    return np.abs(lags - np.median(lags)) >= OUT_OF_STEP_FROM
