"""Groups of episodes that do the same thing in other numbers, told from their courses alone.

A course is an episode's columns at a few phases. A convention maps one group's usual course onto
the other's at every phase, the first included. Another task or operator starts alike and then
goes its own way, which no such mapping undoes.
"""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from usn.audit.models.continuous.robot import OTHER_UNITS

DEGREES = 180 / np.pi
QUARTER_TURNS = (np.pi / 2, 90, 1024)
FACTORS = (DEGREES, 100, 1000)
# Of a column's variance, the share that lies between two groups. Even values have three quarters.
SEPARATED = 0.8
MOST_SPLITS = 32
# A column departs by this many of its episodes' usual distances from their course, and by this
# share of its travel. A mapping may leave the same share of that departure.
SPREADS, SHARE = 3.0, 0.25


class Line(NamedTuple):
    """A group's `source` column, times `gain` and plus `shift`, is the others' `column`."""

    column: int
    source: int
    gain: float = 1
    shift: float = 0

    @property
    def is_of_units(self) -> bool:
        return abs(self.gain) != 1

    @property
    def is_of_quarter_turns(self) -> bool:
        return self.gain == 1 and any(
            np.isclose(abs(self.shift), np.arange(1, 5) * own).any() for own in QUARTER_TURNS
        )


def splits(courses: np.ndarray) -> Iterator[np.ndarray]:
    """(E,) masks of the smaller group, wherever (E, phases, W) courses fall in two."""
    sizes, travels = np.abs(courses).max(axis=1), np.median(np.ptp(courses, axis=1), axis=0)
    reach = _reach(travels)
    logs = np.log(sizes + 1e-6 * sizes.max(axis=0) + 1e-30) / np.log(DEGREES) / 2
    means = courses.mean(axis=1)
    shapes = courses - means[:, None]
    usual = shapes.mean(axis=0) * (travels > 0)
    swings = (shapes * usual).mean(axis=1) / (usual.std(axis=0) + 1e-30)  # Negative if reversed.
    gaps = Counter[bytes]()
    for values in np.hstack([*(own / reach for own in (courses[:, 0], means, swings)), logs]).T:
        values = values - values.mean(dtype=float)
        ranked, counts = np.sort(values), np.arange(1, len(values))
        between = np.cumsum(ranked)[:-1] ** 2 / (counts * counts[::-1])  # Otsu's measure.
        if between.max() > SEPARATED * ranked.var() > 0:
            is_above = values > ranked[between.argmax()]
            is_later = is_above != is_above[0]
            if values[is_above].mean() - values[~is_above].mean() > SHARE:
                gaps[(is_later if 2 * is_later.sum() <= len(values) else ~is_later).tobytes()] += 1
    return (np.frombuffer(mask, bool) for mask, _ in gaps.most_common(MOST_SPLITS))


def _reach(travels: np.ndarray, share: float = 1 / 2) -> np.ndarray:
    """Each column's travel, or a share of that of those that do the work, in what seem to be its
    units."""
    peers = (travels[travels <= OTHER_UNITS * own] for own in travels)
    return np.maximum(travels, [share * np.quantile(own, 0.85) for own in peers]) + 1e-30


def other_units(group: np.ndarray, others: np.ndarray) -> list[Line]:
    """The columns that are some usual factor larger or smaller, in their size and their travel."""
    with np.errstate(divide="ignore", invalid="ignore"):
        sizes, travels = (
            np.log(np.median(measure(others), axis=0) / np.median(measure(group), axis=0))
            for measure in (lambda own: np.abs(own).max(axis=1), lambda own: np.ptp(own, axis=1))
        )
    alike = correlations(np.median(group, axis=0), np.median(others, axis=0))
    logs = np.log([*FACTORS, *(1 / np.array(FACTORS))])
    fitting = (np.abs(sizes - logs[:, None]) < np.log(2)) & (
        np.abs(travels - logs[:, None]) < np.log(3)
    )
    fits = fitting[fitting.sum(axis=1).argmax()]
    if not fits.any():
        return []
    log = logs[np.abs(logs - np.median(sizes[fits])).argmin()]
    # An arm that rests at zero in one task moves a little too, but not along the same course.
    is_most = 2 * fits.sum() > np.isfinite(travels).sum() and fits.sum() > 2
    if not (is_most or np.quantile(alike[fits], 3 / 4) > 0.9):
        return []
    columns = np.flatnonzero(np.abs(sizes - log) < abs(log) / 2).tolist()
    return [Line(column, column, float(np.exp(log))) for column in columns]


def other_zeros(group: np.ndarray, others: np.ndarray, is_fixed: np.ndarray) -> list[Line]:
    """Columns with another zero, direction or place, if those are all that sets the group apart.

    Args:
        is_fixed: (W, W) where a column cannot have been written in another's place.
    """
    own, usual = np.median(group, axis=0), np.median(others, axis=0)
    travels = np.median(np.ptp(others, axis=1), axis=0)
    # A column that hardly moves rests somewhere else on another day.
    reach = _reach(travels)
    # One that only jitters does so in its own way in each episode.
    shapes = others - others.mean(axis=1, keepdims=True)
    shared = shapes.mean(axis=0).std(axis=0) / (shapes.std(axis=(0, 1)) + 1e-30)
    moves = (travels > SHARE * reach) & (shared > max(SHARE, 2 / np.sqrt(len(others))))
    alike = correlations(group.mean(axis=0), others.mean(axis=0))
    gaps, spreads = np.abs(own - usual), np.median(np.abs(others - usual), axis=0)
    departs = gaps.mean(axis=0) > np.maximum(SPREADS * spreads.mean(axis=0), SHARE * reach)
    starts_apart = gaps[0] > np.maximum(SPREADS * spreads[0], 2 * SHARE * _reach(travels, 1))
    # The same task on the other side is mirrored too. It starts alike, and rests at no limit.
    to_limit = np.minimum(others - others.min(axis=(0, 1)), others.max(axis=(0, 1)) - others)
    is_gripper = (to_limit < travels / 100).mean(axis=(0, 1)) > SHARE / 2
    # Opening mirrors closing, so the course must come back.
    comes_back = 2 * np.abs(usual[-1] - usual[0]) < np.ptp(usual, axis=0)
    starts_elsewhere = gaps[0] > np.maximum(SPREADS * spreads[0], SHARE * reach)
    may_be_reversed = starts_apart | (comes_back & (is_gripper | starts_elsewhere))
    # Among clips of anything, some rise where others fall, and some lie higher.
    is_shared = (np.ptp(usual, axis=0) > spreads.mean(axis=0))[travels > SHARE * reach]
    shares_a_task = 2 * is_shared.sum() > len(is_shared)
    may_be_reversed &= shares_a_task & moves & (alike < -1 / 2)
    # A hand that is used in few episodes has no usual course, but keeps within its range.
    ranges, furthest = np.ptp(others, axis=(0, 1)), np.quantile(np.ptp(others, axis=1), 0.9, axis=0)
    is_far = (gaps.mean(axis=0) > ranges) & (2 * furthest > np.maximum(ranges, reach))
    may_be_shifted = starts_apart & (is_far | (shares_a_task & moves & (alike > 1 / 2)))
    # How far apart the groups are by right, as a share of a column's reach.
    slack = np.max(gaps.mean(axis=0) / reach, where=moves & ~starts_apart, initial=0) * reach

    def left(line: Line) -> float:
        new = line.gain * own[:, line.source] + line.shift
        return float(np.abs(new - usual[:, line.column]).mean() / gaps[:, line.column].mean())

    lines = []
    for column in np.flatnonzero(departs).tolist():
        is_other = departs & ~is_fixed[column] & (np.arange(len(departs)) != column)
        candidates = [Line(column, other) for other in np.flatnonzero(is_other).tolist()]
        if not is_fixed[column, column]:
            ends = np.median(others[:, :, column].min(axis=1) + others[:, :, column].max(axis=1))
            shift, mirror = (np.median(usual[:, column] + by * own[:, column]) for by in (-1, 1))
            pivots = (0, float(ends), mirror) if may_be_reversed[column] else ()
            candidates += [Line(column, column, -1, at) for at in pivots]
            candidates += [Line(column, column, 1, shift)] * bool(may_be_shifted[column])
        least = min(map(left, candidates), default=1)
        if least < SHARE or (least < 2 * SHARE and min(candidates, key=left).source != column):
            # The first that does nearly as well as any has the fewest fitted numbers.
            line = next(line for line in candidates if left(line) <= 1.25 * least)
            lines.append(line._replace(shift=_rounded(float(line.shift), slack[column])))
        elif moves[column] and gaps[:, column].mean() > 2 * SHARE * reach[column]:
            return []
    pairs, counts = {(line.column, line.source) for line in lines}, moves | is_far
    return [
        line
        for line in lines
        if (line.source, line.column) in pairs and counts[[line.column, line.source]].any()
    ]


def gains(courses: np.ndarray, is_in_group: np.ndarray, lines: list[Line]) -> np.ndarray:
    """(E,) how much nearer the lines bring each episode to the others. A member's is positive."""
    columns, sources, factors, shifts = map(np.array, zip(*lines, strict=True))
    others, own = courses[~is_in_group][:, :, columns], courses[:, :, columns]
    if lines[0].is_of_units:  # Whatever it does in them.
        sizes = np.abs(own).mean(axis=1) / np.abs(others).mean(axis=(0, 1))
        gaps = np.log(np.median(sizes, axis=1) + 1e-30)
        return (np.abs(gaps) - np.abs(gaps + np.log(factors[0]))) * len(lines)
    usual, scale = np.median(others, axis=0), others.std(axis=(0, 1)) + 1e-30
    before, after = (
        (np.abs(values - usual) / scale).mean(axis=(1, 2)) + SHARE
        for values in (own, factors * courses[:, :, sources] + shifts)
    )
    return (np.log(before / after) - np.log(1.5)) * len(lines)


def _rounded(shift: float, slack: float) -> float:
    """To a quarter of a turn if it is near one, since an estimate would leave an offset behind."""
    for quarter in QUARTER_TURNS:
        count = round(shift / quarter)
        if 0 < abs(count) <= 4 and abs(shift - count * quarter) < np.clip(
            slack, quarter / 20, quarter / 5
        ):
            return count * quarter
    return shift


def correlations(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    first, second = (own - own.mean(axis=0) for own in (first, second))
    norms = np.linalg.norm(first, axis=0) * np.linalg.norm(second, axis=0)
    return (first * second).sum(axis=0) / (norms + 1e-30)
