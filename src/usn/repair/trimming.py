"""Which steps an episode may lose at its ends, and the flags and step numbers that then move."""

from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from usn.data.value import Demonstrations
from usn.errors import UsnError
from usn.formats.edit import Cells
from usn.formats.interpret.episodes import END_FLAGS
from usn.formats.interpret.fields import Fields


def short_of_rewards(
    is_idle: np.ndarray, is_rewarded: np.ndarray, recorded: Demonstrations
) -> np.ndarray:
    """(N,) the idle steps that can go: no reward is between them and their episode's edge."""
    _, firsts, lasts = recorded.bounds_within(~is_idle | is_rewarded)
    goes = np.ones(len(recorded), bool)
    for first, last in zip(firsts.tolist(), lasts.tolist(), strict=True):
        goes[first : last + 1] = False
    return goes


def moved_marks(
    fields: Fields, recorded: Demonstrations, is_kept: np.ndarray, episode_of_row: np.ndarray
) -> dict[str, Cells]:
    """By field, the cells that make each trimmed episode start and end as it did."""
    rows = recorded.source_rows
    assert rows is not None
    numbers, firsts, lasts = recorded.bounds_within(is_kept)
    if np.array_equal(lasts - firsts + 1, recorded.lengths[numbers]):
        return {}
    starts, ends = (recorded.first_rows[numbers], firsts), (recorded.last_rows[numbers], lasts)
    moves = {"episode_start": starts} | dict.fromkeys([*END_FLAGS, "episode_end"], ends)
    changes = {}
    for role, (old, new) in moves.items():
        if (flags := _by_row(fields, role, len(episode_of_row))) is not None:
            moved = np.sort(rows[new][(flags[rows[old]] == 1) & (flags[rows[new]] != 1)])
            changes[fields.roles[role][0]] = Cells(moved, np.ones((len(moved), 1), bool))

    steps = _by_row(fields, "step", len(episode_of_row))
    if steps is not None and np.ptp(steps[rows] - recorded.steps) == 0:  # They count, as ours do.
        n_cut = np.zeros(recorded.n_episodes + 1)  # The last is for rows of no episode.
        n_cut[numbers] = starts[1] - starts[0]
        is_moved = (n_cut[episode_of_row] > 0) & np.isfinite(steps)
        is_moved[rows[~is_kept]] = False
        renumbered = (steps - n_cut[episode_of_row])[is_moved, None]
        changes[fields.roles["step"][0]] = Cells(np.flatnonzero(is_moved), renumbered)
    return changes


def moved_lengths(
    columns: Iterable[tuple[str, np.ndarray]], recorded: Demonstrations, is_kept: np.ndarray
) -> dict[str, Cells]:
    """The new cells of those of the columns that have their episode's length on every step."""
    rows, episodes, changes = recorded.source_rows, recorded.episodes, {}
    assert rows is not None
    for title, values in columns:
        if np.array_equal(values[rows].ravel(), recorded.lengths[episodes]):
            lengths = np.add.reduceat(is_kept, recorded.first_rows, dtype=np.int64)
            steps = np.flatnonzero(is_kept & (lengths != recorded.lengths)[episodes])
            steps = steps[np.argsort(rows[steps])]
            changes[title] = Cells(rows[steps], lengths[episodes[steps], None].astype(float))
    return changes


def _by_row(fields: Fields, role: str, n_rows: int) -> np.ndarray | None:
    with suppress(UsnError):  # A step may be a date.
        if role in fields and len(values := fields.scalars(role)) == n_rows:
            return values.astype(np.float64)
    return None
