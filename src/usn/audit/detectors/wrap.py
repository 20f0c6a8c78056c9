"""Numbers that leap while the robot does not: an angle at its seam, or a quaternion's sign."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from usn.audit.detectors.base import Screen
from usn.audit.faults import Fault, count_of
from usn.audit.models.continuous.angles import Angles
from usn.audit.sampling import evenly
from usn.audit.screening import Screening
from usn.audit.timeline import Timeline
from usn.repair.conversions import ACTION, STATE, Conversion

UNIT_WITHIN = 0.01
EXPECTED = "the robot may need its numbers in this form"


class Wrap(Screen):
    def before_fitting(self, screening: Screening) -> list[Fault]:
        if not screening.is_of_a_robot:
            return []
        recorded, wraps, flips = screening.recorded, list[Fault](), list[Fault]()
        timeline, usual = Timeline(np.diff(recorded.episodes, prepend=-1) > 0), list[np.ndarray]()
        for stream, values, names in [
            (STATE, recorded.observations, recorded.observation_space.feature_names),
            (ACTION, recorded.actions, recorded.label_names),
        ]:
            wraps += _wraps(screening, stream, values, names, timeline)
            flips += _flips(screening, stream, values, names, usual)
        screening.undo(flips)  # The model unwraps angles for itself.
        return [*wraps, *flips]


def _wraps(
    screening: Screening, stream: str, values: np.ndarray, names: Sequence[str], timeline: Timeline
) -> Iterator[Fault]:
    if values.dtype.kind != "f":
        return
    angles = Angles(values, timeline)
    for column in np.flatnonzero(angles.turns).tolist():
        screening.wraps.add((stream, column))
        turn = float(angles.turns[column])
        unwrapped = angles.unwrapped(values, column, timeline)
        turns = np.rint((unwrapped - values[:, column]) / turn)
        goes_round = np.ptp(unwrapped) > turn
        for episode in np.unique(timeline.runs[turns != 0]).tolist():
            rows = slice(*(span := screening.span_of(episode)))
            if not (leaps := int(np.count_nonzero(np.diff(turns[rows])))) and goes_round:
                continue
            what = f"wraps round by {turn:.4g}" if leaps else f"is a turn of {turn:.4g} away"
            rule = Conversion(stream, column, column, shift=unwrapped[rows].mean(), turn=turn)
            message = f"the {stream}'s {names[column]!r} {what}{_times(leaps)}"
            yield _fault(message, span, column, turn, [rule])


def _flips(
    screening: Screening,
    stream: str,
    values: np.ndarray,
    names: Sequence[str],
    usual: list[np.ndarray],
) -> Iterator[Fault]:
    """`usual` gathers each quaternion's usual value, so that a command and its state agree."""
    for first in _quaternions(evenly(values)):
        quaternions = values[:, first : first + 4]
        is_flip = np.einsum("nk,nk->n", quaternions[1:], quaternions[:-1]) < -1 / 2
        is_flip &= np.diff(screening.recorded.episodes) == 0
        if not is_flip.any():
            continue
        sample = evenly(quaternions).astype(float)
        axis = np.linalg.eigh(sample.T @ sample)[1][:, -1]
        like = [own @ axis for own in usual if abs(own @ axis) > 0.9]
        usual.append(axis := axis * np.copysign(1, (like or [(sample @ axis).sum()])[0]))
        signs = np.cumprod(np.append(1, np.where(is_flip, -1, 1)))
        for episode in range(screening.recorded.n_episodes):
            rows = slice(*(span := screening.span_of(episode)))
            runs = _runs(signs[rows] * np.copysign(1, signs[rows] @ quaternions[rows] @ axis))
            conversions = [
                Conversion(stream, column, column, gain=-1, start=start, stop=stop)
                for sign, start, stop in runs
                for column in range(first, first + 4)
                if sign < 0
            ]
            what = "flips its sign" if len(runs) > 1 else "has the other sign"
            subject = f"the {stream}'s quaternion {names[first]!r} to {names[first + 3]!r}"
            if conversions:
                yield _fault(
                    f"{subject} {what}{_times(len(runs) - 1)}", span, first, -1, conversions
                )


def _quaternions(sample: np.ndarray) -> list[int]:
    """The first of each four columns that have unit length. A one-hot choice has, but is whole."""
    if sample.shape[1] < 4:
        return []
    blocks = sliding_window_view(sample.astype(float), 4, axis=1)
    errors, found = np.abs(np.square(blocks).sum(axis=2) - 1).mean(axis=0), list[int]()
    # Where one part stays near zero, the four columns beside them have nearly unit length too.
    for first in np.argsort(errors)[: (errors < UNIT_WITHIN).sum()].tolist():
        if (blocks[:, first] % 1).any() and all(abs(first - other) >= 4 for other in found):
            found.append(first)
    return sorted(found)


def _runs(values: np.ndarray) -> list[tuple[float, int, int]]:
    """Each stretch's value, start and stop. The last goes on into the final observation."""
    starts = [0, *(1 + np.flatnonzero(np.diff(values))).tolist()]
    return [(float(values[a]), a, b) for a, b in pairwise([*starts, len(values) + 1])]


def _times(count: int) -> str:
    return f", {count_of(count, 'time')}" if count else " from the other episodes"


def _fault(
    message: str, span: tuple[int, int], column: int, size: float, conversions: list[Conversion]
) -> Fault:
    stream = conversions[0].stream
    return Fault(
        "wrap",
        message,
        1,
        span,
        column,
        size,
        objection=EXPECTED,
        stream=stream,
        conversions=conversions,
    )
