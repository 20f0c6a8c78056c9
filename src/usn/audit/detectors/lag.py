"""Actions that stand some rows away from the transitions that they describe."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from usn.audit.detectors.base import Detector, Labels, Values
from usn.audit.episode import LONGEST_LAG, PHYSICS, Episode, Hypothesis
from usn.audit.faults import Fault, count_of
from usn.audit.models.base import ActionModel
from usn.audit.models.continuous.evidence import MOST_LEFT

# Each is a lag at the episode's first row and at its last.
_ROWS = range(-LONGEST_LAG, LONGEST_LAG + 1)
LAGS = np.array([(first, last) for last in _ROWS if last for first in {last, last * (last % 2)}])


class Lag(Detector):
    def in_file(self, model: ActionModel) -> Iterator[Fault]:
        """A state that trails its command is dynamics. One that leads it cannot be."""
        channels = model.channel_table()
        lags = [] if channels is None else channels["lag"].dropna().tolist()
        if (lead := -max(lags, default=0)) > 0:
            message = (
                f"the states move {count_of(lead, 'row')} before their commands, so the actions "
                "were logged late. If the robot answers within a row, audit again with "
                f"--shift {lead + 1}"
            )
            yield Fault("lag", message, size=lead + 1)

    def in_labels(self, episode: Labels) -> Iterator[Hypothesis]:
        evidence = episode.evidence
        if lag := evidence.shared_lag:
            message = f"every label is {_in_words(lag)} for its effect, which need not be an error"
            sources = np.arange(len(episode)) + lag
            is_inside = (sources >= 0) & (sources < len(episode))
            fix = np.where(is_inside, episode.actions.take(sources, mode="clip"), episode.actions)
            reason = "a slow actuator would look the same"
            yield Hypothesis("lag", message, size=lag, fix=fix, objection=reason, is_of_file=True)
        if not (is_moved := evidence.causes == "lag").any():
            return
        lags, inside = evidence.lags[is_moved], np.flatnonzero(evidence.lags)
        nearest, farthest = (int(lags[pick(np.abs(lags))]) for pick in (np.argmin, np.argmax))
        message = f"the labels are {'up to ' * (nearest != farthest)}{_in_words(farthest)}"
        if lags[0] != lags[-1]:
            message = f"the labels go from {_in_words(lags[0])} to {_in_words(lags[-1])}"
        message += f", which makes {len(lags):,} of them wrong"
        fix = evidence.filled(episode.actions, is_moved)
        span = int(inside[0]), int(inside[-1]) + 1
        yield episode.propose("lag", message, fix, span=span, size=farthest)

    def in_channels(self, episode: Values) -> Iterator[Hypothesis]:
        actions, evidence, length = episode.actions, episode.evidence, len(episode)
        lags = LAGS[4 * np.abs(LAGS[:, 1]) < length]
        if not len(lags):
            return
        # The row in which each row's action was written, which may be past the episode.
        growth = (lags[:, 1:] - lags[:, :1]) / (length - 1)
        sources = np.rint((np.arange(length) + lags[:, :1]) / (1 - growth)).astype(np.int64)
        # A small bias would hide a small lag.
        centred = actions - np.median(actions - evidence.guess, axis=0)
        before = evidence.misfits(centred).sum(axis=0)
        gains = before - evidence.misfits(centred.take(sources, axis=0, mode="clip")).sum(axis=1)
        best, channel = int(gains.sum(axis=1).argmax()), None
        # One channel must beat all of them clearly, or the others merely stood still.
        is_copied = evidence.channels.is_copied
        if len(before) > 1 and (gains.max() > 2 * gains[best].sum() or is_copied.any()):
            best, channel = divmod(int(gains.argmax()), len(before))
        if gains[best].max() <= 0:
            return
        is_moved = (np.arange(len(before)) == channel) | (channel is None)
        moved = np.where(is_moved, actions.take(sources[best], axis=0, mode="clip"), actions)
        is_lost = ((sources[best] < 0) | (sources[best] >= length))[:, None] & is_moved
        first, last = lags[best].tolist()
        subject = "the actions are" if channel is None else f"{episode.names[channel]} is"
        how = _in_words(last)
        if first != last:
            how = f"in step at first, and {how} by the end"
        # The values that never reached the file are no evidence, and nor are those that it drops.
        is_inner = np.minimum(np.arange(length), np.arange(length)[::-1]) >= abs(last)
        known = np.where(is_inner[:, None], moved, actions)
        found = episode.propose("lag", f"{subject} {how}", known, channel=channel, size=last)
        support = gains[best].clip(min=0)
        is_alone = channel is not None or support.max() > 0.9 * support.sum()
        objection = (
            PHYSICS if is_alone and (evidence.channels.is_sure | is_copied).sum() > 2 else ""
        )
        fix = evidence.filled(moved, is_lost)
        if found.log_ratio > MOST_LEFT * episode.propose("lag", "", fix).log_ratio:
            yield replace(found, fix=fix, objection=objection)


def asked_shift(recorded: np.ndarray, episode: Episode, by: int) -> Fault:
    """One episode's part of the shift that the user gave."""
    moved = episode.evidence.as_stored(episode.actions)
    steps, *channels = cells = np.nonzero(moved != recorded)
    message = f"every action is {_in_words(by)}, as you said"
    fix = episode.first_row + steps, moved[cells], next(iter(channels), None)
    return Fault("lag", message, 1, None, None, by, *fix, is_asked_for=True)


def _in_words(lag: int) -> str:
    return f"{count_of(abs(lag), 'row')} {'late' if lag > 0 else 'early'}"
