"""An offset, a gain or a reversed sign: the channel is a straight-line function of the truth."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from usn.audit.continuous.trace import NEVER, Bar, Fix, Scan, Trace, best_spans, decisive

BAR = Bar(least=0.8, multiple=5)
# A slope other than 1 must lower the logarithm of the misfit by this much: -1, the slope of a line
# through zero, and any slope.
SLOPE_COSTS = np.array([0, 0.03, 0.07, 0.12])[:, None]
# Far from zero, a gain close to 1 is just an offset.
NEAR_ONE, NEAR_ONE_COST = 0.25, 0.25
SMALLEST_GAIN = 0.2
# A line that passes within this many spreads of zero, or of the mean, is taken to pass through it.
PIVOT_TOLERANCE = 2.0
MOSTLY_RIGHT = 0.25
HARM_OUTSIDE = 40  # In nats.
# A load moves a joint a little from its commanded position, so there a weak case is only reported.
POSITION_APPLIED_FROM = 2.5


def scan(trace: Trace) -> Iterator[Scan]:
    trace = replace(trace, weights=trace.weights * trace.is_free)
    actions, predicted, weights = trace.actions, trace.predicted, trace.weights
    zero = -trace.recording.centre / trace.recording.scale
    ones = np.ones(len(zero))
    slopes = np.stack([ones, -ones, _slope(trace, zero), _slope(trace, None)]).astype(np.float32)
    left = actions - slopes[:, None] * predicted
    intercepts = _location(left, weights)
    misfits = (np.abs(left - intercepts[:, None]) * weights).mean(axis=1)
    is_possible = (np.abs(slopes) >= SMALLEST_GAIN) & (np.abs(slopes) <= 1 / SMALLEST_GAIN)
    # A joint that rests rightly in one place and is blocked in another also lies on a line.
    is_blocked = ((trace.misfit < 1) & (weights > 0)).mean(axis=0) > MOSTLY_RIGHT
    is_possible[-1] &= ~is_blocked | _pivoted(trace, slopes[-1], intercepts[-1], zero)[1]
    costs = np.where(is_possible, np.log(misfits + 0.1) + SLOPE_COSTS, np.inf)
    costs[1:] += NEAR_ONE_COST * (np.abs(slopes[1:] - 1) < NEAR_ONE)
    best = costs.argmin(axis=0), np.arange(len(zero))
    before, after = (np.abs(trace.residuals) * weights).mean(axis=0), misfits[best]

    def fix(channel: int) -> Fix:
        pivoted, _ = _pivoted(trace, slopes[best], intercepts[best], zero)
        return _undo(trace, channel, float(slopes[best][channel]), float(pivoted[channel]))

    yield Scan(
        "calibration",
        BAR,
        decisive(before, after) / trace.strangeness**2,
        len(trace) * (before - after),
        fix,
    )


def _pivoted(
    trace: Trace, slopes: np.ndarray, intercepts: np.ndarray, zero: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Intercepts, moved where a line nearly turns about zero or the mean; and where it does."""
    about_zero = (1 - slopes) * zero
    nearest = np.where(np.abs(about_zero - intercepts) < np.abs(intercepts), about_zero, 0)
    distances = np.abs(nearest - intercepts) * np.median(trace.weights[::3], axis=0)
    is_near = (slopes != 1) & (distances < PIVOT_TOLERANCE * np.abs(slopes))
    return np.where(is_near, nearest, intercepts), is_near


def offset_fix(trace: Trace, channel: int, offset: float) -> Fix:
    """Of the whole trace, unless that would spoil the rows before or after a span."""
    errors, weights = trace.residuals[:, [channel]], trace.weights[:, [channel]]
    gains = (np.abs(errors) - np.abs(errors - offset)) * weights
    (best,), (start,), (stop,) = best_spans(
        gains.astype(np.float64) + 1e-3
    )  # Unjudged rows go along.
    span = (int(start), int(stop)) if best - gains.sum() > max(HARM_OUTSIDE, 0.05 * best) else None
    actions, size = trace.actions.copy(), offset * trace.recording.scale[channel]
    actions[slice(*span or [None]), channel] -= offset
    message = (
        f"{trace.recording.names[channel]} is {abs(size):.3g} too {'high' if size > 0 else 'low'}"
    )
    return Fix("offset", message, actions, channel, size, span, _applied_from(trace, channel))


def _undo(trace: Trace, channel: int, slope: float, intercept: float) -> Fix:
    if slope == 1:
        return offset_fix(trace, channel, intercept)
    name, actions = trace.recording.names[channel], trace.actions.copy()
    actions[:, channel] = (actions[:, channel] - intercept) / slope
    # A gripper may be closed only part of the way on purpose.
    is_switch = trace.is_switch[channel]
    needed = NEVER if is_switch and 0 < slope < 1 else _applied_from(trace, channel)
    if slope < 0:
        scaled = "" if abs(slope + 1) < 0.1 else f", and {-slope:.2f} times as large"
        return Fix("sign", f"{name} is reversed{scaled}", actions, channel, slope, None, needed)
    message = (
        f"{name} is {slope:.2f} times {'its usual values' if is_switch else 'what the states show'}"
    )
    return Fix("gain", message, actions, channel, slope, None, needed)


def _applied_from(trace: Trace, channel: int) -> float:
    return POSITION_APPLIED_FROM if trace.recording.twins[channel] else 1


def _location(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Close to the weighted median along the rows."""
    centre = np.median(values[..., ::3, :], axis=-2, keepdims=True)
    pull = weights**2 / (1 + np.abs(values - centre) * weights) + 1e-12
    return (pull * values).sum(axis=-2) / pull.sum(axis=-2)


def _slope(trace: Trace, pivot: np.ndarray | None) -> np.ndarray:
    """Of the actions on the predictions, by reweighted least squares."""
    pull = trace.weights**2 + 1e-12
    for _ in range(4):
        x, y = (
            values - ((pull * values).sum(axis=0) / pull.sum(axis=0) if pivot is None else pivot)
            for values in (trace.predicted, trace.actions)
        )
        slope = (pull * x * y).sum(axis=0) / ((pull * x * x).sum(axis=0) + 1e-12)
        pull = trace.weights**2 / (1 + np.abs(y - slope * x) * trace.weights) + 1e-12
    return slope
