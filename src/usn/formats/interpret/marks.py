"""Where a source says that episodes start or end: flags, row numbers or lengths."""

import numpy as np

from usn.errors import UsnError
from usn.formats.interpret.fields import Fields
from usn.formats.source import count


def marked_ends(fields: Fields, n_rows: int) -> np.ndarray | None:
    """The last rows according to start marks, end marks and lengths, where there are any."""
    marks = []
    if "episode_length" in fields:
        lengths = fields.scalars("episode_length")
        if lengths.sum() != n_rows or (lengths < 1).any() or (lengths % 1).any():
            raise UsnError(
                f"{fields.title('episode_length')} must be whole positive numbers that add up to "
                f"the {n_rows} actions; they add up to {lengths.sum():g}. "
                + fields.other_field_cure("episode_length")
            )
        marks.append(ends_of_lengths(lengths, n_rows))
    if "episode_start" in fields:
        marks.append(np.append(as_flags(fields, "episode_start", n_rows)[1:], True))
    if "episode_end" in fields:
        marks.append(as_flags(fields, "episode_end", n_rows))
    return np.logical_or.reduce(np.array(marks)) if marks else None


def as_flags(fields: Fields, role: str, n_rows: int) -> np.ndarray:
    """Start or end marks as a flag for each row."""
    values = fields.scalars(role).astype(float)
    counts_every_row = len(values) > 2 and (np.diff(values) == 1).all()
    if len(values) == n_rows and not counts_every_row:
        return fields.flags(role)
    return np.roll(_ends_of_cut_points(fields, role, values, n_rows), role == "episode_start")


def ends_of_lengths(lengths: np.ndarray, n_rows: int) -> np.ndarray:
    ends = np.zeros(n_rows, dtype=bool)
    ends[np.cumsum(lengths[lengths > 0]).astype(np.int64) - 1] = True
    return ends


def _ends_of_cut_points(fields: Fields, role: str, points: np.ndarray, n_rows: int) -> np.ndarray:
    if (np.diff(points) <= 0).any() or not np.isin(points, np.arange(n_rows + 1)).all():
        raise UsnError(
            f"{fields.title(role)} has {count(len(points), 'value')}, which are neither a flag "
            f"for each of the {n_rows} actions nor rising row numbers from 0 to {n_rows}. "
            + fields.other_field_cure(role)
        )
    names_last_rows = role == "episode_end" and points.size and points[-1] == n_rows - 1
    meaning = "at which episodes end" if names_last_rows else "before which an episode ends"
    fields.notes.append(f"Took {fields.title(role)} to be the rows {meaning}.")
    last_rows = points.astype(np.int64) - (0 if names_last_rows else 1)
    ends = np.zeros(n_rows, dtype=bool)
    ends[last_rows[last_rows >= 0]] = True
    ends[-1] = True
    return ends
