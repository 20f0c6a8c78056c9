"""An offset, a gain or a reversed sign: the channel is a straight-line function of the truth."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from usn.audit.continuous.trace import Bar, Fix, Scan, Trace, decisive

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
# A load moves a joint a little from its commanded position, so there a weak case is only reported.
POSITION_APPLIED_FROM = 2.5


def scan(trace: Trace) -> Iterator[Scan]:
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


def _undo(trace: Trace, channel: int, slope: float, intercept: float) -> Fix:
    name, actions = trace.recording.names[channel], trace.actions.copy()
    actions[:, channel] = (actions[:, channel] - intercept) / slope
    needed = POSITION_APPLIED_FROM if trace.recording.twins[channel] else 1
    fix = partial(Fix, actions=actions, channel=channel, applied_from=needed)
    if slope == 1:
        size = intercept * trace.recording.scale[channel]
        return fix(
            "offset", f"{name} is {abs(size):.3g} too {'high' if size > 0 else 'low'}", size=size
        )
    if slope < 0:
        scaled = "" if abs(slope + 1) < 0.1 else f", and {-slope:.2f} times as large"
        return fix("sign", f"{name} is reversed{scaled}", size=slope)
    return fix("gain", f"{name} is {slope:.2f} times what the states show", size=slope)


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
