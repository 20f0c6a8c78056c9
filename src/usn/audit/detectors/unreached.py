"""A span in which the robot did not do what the command says, as when it was clipped or blocked."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from usn.audit.detectors.base import Detector, Values
from usn.audit.episode import COST_OF_A_NUMBER, PHYSICS, Hypothesis
from usn.audit.models.continuous.evidence import MOST_LEFT, SMALLEST_CHANGE


class Unreached(Detector):
    def in_channels(self, episode: Values) -> Iterator[Hypothesis]:
        actions, evidence = episode.actions, episode.evidence
        misfits, errors = evidence.misfits(actions), actions - evidence.guess
        # Friction and load move a real joint a little from its command.
        misfits *= np.abs(errors) > SMALLEST_CHANGE * evidence.channels.scale
        # A few wild rows are scattered errors, and must not carry a span between them.
        lasting = np.minimum.reduce([np.roll(misfits, by, axis=0) for by in (-1, 0, 1)])
        gains, starts, stops = _best_spans(lasting - COST_OF_A_NUMBER)
        for channel in np.flatnonzero(gains > 0).tolist():
            start = max(int(starts[channel]) - 1, 0)
            stop = min(int(stops[channel]) + 1, len(episode))
            is_lost = np.zeros(actions.shape, bool)
            is_lost[start:stop, channel] = True
            size = float(max(errors[start:stop, channel], key=abs))
            how = f"up to {abs(size):.3g} {'above' if size > 0 else 'below'}"
            message = f"{episode.names[channel]} is {how} what the states show"
            fix, span = evidence.filled(actions, is_lost), (start, stop)
            own = episode.propose("unreached", message, fix, stop - start + 2, span=span, size=size)
            # It fits anything, so a mechanism that explains most of it is the better account.
            log_ratio = own.log_ratio * (1 - MOST_LEFT)
            yield replace(own, channel=channel, log_ratio=log_ratio, objection=PHYSICS)


def _best_spans(gains: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each column of (n, C) gains: the greatest sum over a span, its start and its stop."""
    totals = np.cumsum(np.vstack([0 * gains[:1], gains]), axis=0)
    rises = totals - np.minimum.accumulate(totals)
    stops = rises.argmax(axis=0)
    starts = np.where(np.arange(len(totals))[:, None] <= stops, totals, np.inf).argmin(axis=0)
    return rises.max(axis=0), starts, stops
