"""An offset, a gain or a reversed sign: the channel is a straight-line function of the truth."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from usn.audit.detectors.base import Detector, Values
from usn.audit.episode import Hypothesis
from usn.audit.models.continuous.evidence import MOST_LEFT, SMALLEST_CHANGE, USUAL_MISFIT
from usn.audit.sampling import FEWEST_ROWS

LARGEST_GAIN = 5.0
# Each free number must shrink the misfit by this factor.
WORTH_A_NUMBER = 1.1


class Calibration(Detector):
    def in_channels(self, episode: Values) -> Iterator[Hypothesis]:
        actions, evidence = episode.actions, episode.evidence
        for channel, (sign, offset, column) in evidence.channels.conventions.items():
            yield _of_every_episode(episode, channel, sign, offset, column)
        misfits = evidence.misfits(actions).mean(axis=0)
        # The worst channel, and any other that fits worse than sound ones do.
        for channel in np.flatnonzero(misfits >= np.minimum(misfits.max(), USUAL_MISFIT)).tolist():
            if evidence.weights[:, channel].any():
                yield from _best_line(episode, channel)
            if evidence.channels.is_matched[channel]:
                yield from _slipped(episode, channel)


def _best_line(episode: Values, channel: int) -> Iterator[Hypothesis]:
    evidence, known = episode.evidence, episode.evidence.channels
    x, y = evidence.guess[:, channel].astype(float), episode.actions[:, channel].astype(float)
    weights = evidence.weights[:, channel].astype(float)
    # Each is a slope, an intercept and a count of free numbers.
    lines: list[tuple[float, float, float]] = [
        (1, _median(y - x, weights), 1),
        (-1, _median(y + x, weights), 1.5),
    ]
    middle = (float(known.low[channel]) + float(known.high[channel])) / 2
    lines += [(-1, 2 * pivot, 0) for pivot in (0, middle, known.centre[channel])]
    for pivot in (0, known.centre[channel]):
        away = np.where(x == pivot, np.inf, x - pivot)
        slope = _median((y - pivot) / away, weights * np.abs(x - pivot))
        lines.append((slope, (1 - slope) * pivot, 1.5))
    slopes, intercepts, free = np.array(lines, float).T
    misfits = np.abs(y - slopes[:, None] * x - intercepts[:, None]) @ weights
    is_possible = (np.abs(slopes) <= LARGEST_GAIN) & (LARGEST_GAIN * np.abs(slopes) >= 1)
    # A joint that gives a little has a slope near 1, and so has an offset far from zero.
    is_possible &= (slopes == 1) | (np.abs(slopes - 1) > SMALLEST_CHANGE)
    best = np.where(is_possible, (misfits + 0.1 * len(x)) * WORTH_A_NUMBER**free, np.inf).argmin()
    slope, intercept, name = slopes[best], intercepts[best], episode.names[channel]
    if slope == 1:
        yield _offset(episode, channel, intercept, None)
        return
    fix = episode.actions.copy()
    fix[:, channel] = (y - intercept) / slope
    if slope < 0:
        kind, message = "sign", f"{name} is reversed"
        message += "" if slope == -1 else f", and {-slope:.2f} times as large"
    else:
        kind, message = "gain", f"{name} is {slope:.2f} times what the states show"
    # A gripper may be closed only part of the way on purpose.
    is_partial = channel in known.levels and bool(0 < slope < 1)
    objection = "a switch may be set only part of the way on purpose" if is_partial else ""
    found = episode.propose(kind, message, fix, free[best], channel=channel, size=float(slope))
    yield replace(found, objection=objection)


def _slipped(episode: Values, channel: int) -> Iterator[Hypothesis]:
    """An offset of a position that starts or ends within the episode: steady, and large."""
    evidence = episode.evidence
    errors, weights = (episode.actions - evidence.guess)[:, channel], evidence.weights[:, channel]
    for way in (1, -1) if len(episode) > 2 * FEWEST_ROWS else ():
        own, pull = errors[::way], weights[::way]
        offset = _median(own[:FEWEST_ROWS], pull[:FEWEST_ROWS])
        gains = np.cumsum((np.abs(own) - np.abs(own - offset)) * pull + 1e-6)
        length = int(gains.argmax()) + 1
        is_large = abs(offset) > 2.5 * SMALLEST_CHANGE * evidence.channels.scale[channel]
        is_partial = FEWEST_ROWS <= length < len(own) and gains.max() > WORTH_A_NUMBER * gains[-1]
        left = np.abs(own - offset)[:length] @ pull[:length]
        if is_large and is_partial and left <= abs(offset) * MOST_LEFT / 2 * pull[:length].sum():
            span = (0, length) if way > 0 else (len(own) - length, len(own))
            yield _offset(episode, channel, _median(own[:length], pull[:length]), span)


def _offset(episode: Values, channel: int, size: float, span: tuple[int, int] | None) -> Hypothesis:
    fix = episode.actions.copy()
    fix[slice(*span or [None]), channel] -= size
    message = f"{episode.names[channel]} is {abs(size):.3g} too {'high' if size > 0 else 'low'}"
    free = 2 if span else 1
    return episode.propose("offset", message, fix, free, span=span, channel=channel, size=size)


def _of_every_episode(
    episode: Values, channel: int, sign: int, offset: float, column: str
) -> Hypothesis:
    fix = episode.actions.copy()
    fix[:, channel] = sign * (fix[:, channel] - offset)
    side = "above" if offset > 0 else "below"
    how = f"{abs(offset):.3g} {side}" if sign > 0 else "the reverse of"
    return Hypothesis(
        "offset" if sign > 0 else "sign",
        f"{episode.names[channel]} is {how} the state's '{column}', which follows it",
        channel=channel,
        size=offset if sign > 0 else -1,
        fix=fix,
        objection="every episode has it, so it may be a convention",
        is_of_file=True,
    )


def _median(values: np.ndarray, weights: np.ndarray) -> float:
    order = values.argsort()
    totals = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(totals, totals[-1] / 2)]])
