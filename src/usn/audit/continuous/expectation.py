"""The action that the states imply at each row, and how far off that usually is."""

from dataclasses import dataclass

import numpy as np

from usn.audit.continuous.lessons import FOLDS, Lessons
from usn.audit.continuous.model import predict
from usn.audit.continuous.odd_episodes import find_odd_episodes
from usn.audit.continuous.recording import Recording
from usn.audit.continuous.spread import QUANTILE, spread_of
from usn.audit.continuous.switches import by_levels, find_levels
from usn.audit.folds import split_into_folds

MOST_LESSONS = 40_000
JUDGED_FROM, SURE_FROM, SWITCH_SURE_FROM = 0.5, 0.9, 0.95
# If this share of the episodes looks odd, the model is fitted again without them.
REFIT_FROM, MOST_DOUBTED = 0.12, 0.65
MOST_FITS = 3
# Where commands are held this often, as with a keypad, the other rows are too few to learn from.
MOSTLY_HELD = 0.7
# A held command this far from a sure model is likely stuck, and says nothing of the model's error.
STUCK_FROM = 0.5
# In standard deviations of the channel.
SPIKE_FROM, CLOSE_WITHIN = 0.75, 0.1
MANY_SPIKES = 0.1  # For each row.


@dataclass(frozen=True, eq=False)
class Expectation:
    """All of it is out of fold, and in standard deviations of each channel.

    Attributes:
        predicted, spread: (N, C).
        explained: (C,) the share of each channel's variance, faults aside.
        levels: by channel, the usual values of a switch; see `switches`.
        is_sound: (episodes, C) where the episode fits about as well as most.
    """

    predicted: np.ndarray
    spread: np.ndarray
    explained: np.ndarray
    levels: dict[int, np.ndarray]
    is_sound: np.ndarray

    @property
    def is_switch(self) -> np.ndarray:
        return np.isin(np.arange(len(self.explained)), list(self.levels))

    @property
    def is_judged(self) -> np.ndarray:
        return (self.explained >= JUDGED_FROM) & ~self.is_switch

    @property
    def is_sure(self) -> np.ndarray:
        """(C,) whether the model may fill the channel in."""
        return (self.explained >= SURE_FROM) & ~self.is_switch


def form_expectation(recording: Recording, stream: np.random.Generator) -> Expectation:
    actions, episodes = recording.actions, recording.episodes
    folds, _ = split_into_folds(episodes, FOLDS)
    is_doubted = np.zeros(episodes[-1] + 1, bool)
    is_spike = np.zeros(len(actions), bool)
    is_held = (np.diff(actions, axis=0, prepend=np.nan) == 0).all(axis=1)
    for _ in range(MOST_FITS):
        rows = recording.rows_to_learn_from[~is_spike[recording.rows_to_learn_from]]
        rows = np.sort(stream.permutation(rows[~is_doubted[episodes[rows]]])[:MOST_LESSONS])
        taught, own_numbers = np.unique(episodes[rows], return_inverse=True)
        may_be_stuck = is_held[rows, None] & (is_held[rows].mean() < MOSTLY_HELD)
        lessons = Lessons(rows, folds[rows], own_numbers, actions[rows], may_be_stuck)
        predicted, is_wild, is_bent = predict(recording, lessons, folds, stream)
        is_sound = np.tile(~is_doubted[:, None], actions.shape[1])
        is_sound[taught] = lessons.are_sound(np.abs(lessons.targets - predicted[rows]))
        if not is_spike.any() and (is_spike := _many_spikes(recording, predicted)).any():
            continue
        # The network has no weights by episode, so its unsound ones must go too.
        is_odd = find_odd_episodes(recording, predicted) | ~is_sound[:, is_bent].all(axis=1)
        newly, in_all = (is_odd & ~is_doubted).mean(), (is_odd | is_doubted).mean()
        if newly < REFIT_FROM or in_all > MOST_DOUBTED:
            break
        is_doubted |= is_odd

    plainly, faults_aside = lessons.explained(predicted[rows])
    explained = np.maximum(plainly, faults_aside) * recording.moves
    switches, spread = {}, np.empty_like(predicted)
    for channel, (own, expected) in enumerate(zip(actions.T, predicted.T, strict=True)):
        if period := recording.periods[channel] / recording.scale[channel]:
            turns = np.bincount(episodes, own - expected) / np.bincount(episodes) / period
            expected += period * turns.round()[episodes]
        may_be_switch = plainly[channel] < SWITCH_SURE_FROM and not recording.twins[channel]
        if may_be_switch and (levels := find_levels(own, episodes)) is not None:
            expected[:] = by_levels(own, expected, levels)
            switches[channel], explained[channel] = levels, plainly[channel]
        is_usual = is_sound[episodes, channel]
        if explained[channel] >= SURE_FROM and channel not in switches:
            is_usual &= ~is_held | (np.abs(own - expected) < STUCK_FROM)
        spread[:, channel] = spread_of(recording, own, expected, is_usual)
    spread[is_wild] = np.inf
    return Expectation(predicted, spread, explained, switches, is_sound)


def _many_spikes(recording: Recording, predicted: np.ndarray) -> np.ndarray:
    """(N,) rows far from a model that fits many others closely, if nearly all episodes have many.

    No episode is then sound, so the model must be fitted again without those rows.
    """
    errors, episodes = np.abs(recording.actions - predicted), recording.episodes
    is_close = np.quantile(errors, QUANTILE, axis=0) < CLOSE_WITHIN
    is_spike = (errors[:, is_close] > SPIKE_FROM).any(axis=1)
    # A span of wrong values has only two edges.
    begins = is_spike & ~np.roll(is_spike, 1)
    shares = np.bincount(episodes, begins) / np.bincount(episodes)
    return is_spike & (np.median(shares) >= MANY_SPIKES)
