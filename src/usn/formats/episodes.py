"""Where episodes end, from ids, step numbers, start marks, cut points, lengths or end flags."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from usn.errors import UsnError
from usn.formats import cells
from usn.formats.fields import Fields
from usn.formats.source import count

END_FLAGS = ("terminated", "truncated", "done")


@dataclass
class Episodes:
    """One entry per step, in episode order.

    Attributes:
        rows: the source row of each step.
        ends: true on each episode's last step.
    """

    rows: np.ndarray
    ends: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray

    @property
    def numbers(self) -> np.ndarray:
        return np.cumsum(self.ends) - self.ends

    def cut(self, fields: Fields, after: np.ndarray, reason: str) -> None:
        """End episodes after more steps, and say so."""
        if (new := np.flatnonzero(after & ~self.ends)).size:
            first = fields.source.place(int(self.rows[new[0]]))
            fields.notes.append(
                f"Split episodes at {count(len(new), 'place')} where {reason}; "
                f"the first is after {first}."
            )
            self.ends = self.ends | after


def find_episodes(fields: Fields, has_action: np.ndarray) -> Episodes:
    """Arrange the rows that have an action into episodes."""
    n_rows = len(has_action)
    stored_ends = _ends_of_lengths(fields.source.episode_lengths, n_rows)
    marked_ends = _marked_ends(fields, n_rows)
    known_ends = stored_ends if marked_ends is None else marked_ends
    ids = _episode_ids(fields, known_ends, n_rows) if "episode" in fields else None
    steps = _step_numbers(fields, n_rows) if "step" in fields else None
    rows = _in_episode_order(fields, np.flatnonzero(has_action), ids, steps)

    def by_step(flags: np.ndarray) -> np.ndarray:
        """A flag on a row that holds only a final observation belongs to the step before."""
        return (flags | np.append(flags[1:] & ~has_action[1:], False))[rows]

    ends = np.zeros(len(rows), dtype=bool)
    # With ids, the file's own divisions may be mere batches, as RLlib's are.
    if (divisions := known_ends if ids is None else marked_ends) is not None:
        ends |= by_step(divisions)
    if ids is None and fields.source.files:
        ends |= by_step(_ends_of_lengths(np.array([n for _, n in fields.source.files]), n_rows))
    if ids is not None:
        ends[:-1] |= np.diff(ids[rows]) != 0
    if steps is not None:
        ends[:-1] |= np.diff(steps[rows]) < 0
    is_marked = ids is not None or known_ends is not None or bool(ends.any())
    ends[-1] = True

    every_end = np.zeros(n_rows, dtype=bool)
    every_end[rows[ends]] = True
    flags = {r: by_step(_end_flags(fields, r, every_end)) for r in END_FLAGS if r in fields}
    episodes = Episodes(rows, ends, *_reasons(fields, flags, ends))
    if is_marked:
        _keep_last_of_repeated_flags(fields, episodes)
        episodes.cut(fields, episodes.terminated | episodes.truncated, "an end flag is set")
    else:
        episodes.ends = ends | episodes.terminated | episodes.truncated
        if not flags and "next_observation" not in fields:
            fields.notes.append(
                "Nothing marks where episodes end. If there is more than one, "
                "name the field with --map episode=NAME or --map done=NAME."
            )
    if steps is not None:
        follows = np.diff(steps[rows]) == 1
        # A field that seldom rises by one is a clock, and its gaps mean nothing.
        if 2 * follows.sum() > (~episodes.ends).sum():
            reason = f"{fields.title('step')} does not rise by one"
            episodes.cut(fields, np.append(~follows, False), reason)
    return episodes


def source_episodes(fields: Fields, first_rows: np.ndarray, n_rows: int) -> np.ndarray | None:
    """The user's id for the episode of each row, or else the name of its group or file."""
    source = fields.source
    if "episode" in fields:
        marked = _marked_ends(fields, n_rows) if len(_written_ids(fields)) != n_rows else None
        known = _ends_of_lengths(source.episode_lengths, n_rows) if marked is None else marked
        ids = _written_ids(fields)
        if len(ids) != n_rows and known is not None:
            ids = ids[np.cumsum(known) - known]
        text = (
            pd.Series(ids[first_rows]).astype(str).str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)
        )
        is_whole = text.str.fullmatch(r"0|-?[1-9]\d{0,17}").all() or ids.dtype.kind == "i"
        return text.to_numpy(object).astype(np.int64 if is_whole else object)
    if source.files:
        names, lengths = zip(*source.files, strict=True)
        return np.array(names, object)[np.searchsorted(np.cumsum(lengths), first_rows, "right")]
    if source.episode_names is None or source.episode_lengths is None:
        return None
    ends = np.cumsum(source.episode_lengths)
    return source.episode_names[np.searchsorted(ends, first_rows, "right")]


def _written_ids(fields: Fields) -> np.ndarray:
    values = fields.one_per_row("episode", fields.raw(fields.roles["episode"][0]))
    if not cells.is_text(values):
        return values
    # "3" and "3.0" are one id. Parsing them as floats would merge long ids.
    text = pc.replace_substring_regex(cells.trimmed(values), r"^(\d+)\.0+$", r"\1")
    return cells.with_none_for_missing(text)


def _ends_of_lengths(lengths: np.ndarray | None, n_rows: int) -> np.ndarray | None:
    if lengths is None:
        return None
    ends = np.zeros(n_rows, dtype=bool)
    ends[np.cumsum(lengths[lengths > 0]).astype(np.int64) - 1] = True
    return ends


def _marked_ends(fields: Fields, n_rows: int) -> np.ndarray | None:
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
        marks.append(_ends_of_lengths(lengths, n_rows))
    for role in ("episode_start", "episode_end"):
        if role not in fields:
            continue
        values = fields.scalars(role)
        counts_every_row = len(values) > 2 and (np.diff(values.astype(float)) == 1).all()
        if len(values) == n_rows and not counts_every_row:
            flags = fields.flags(role)
            marks.append(flags if role == "episode_end" else np.append(flags[1:], True))
        else:
            marks.append(_ends_of_cut_points(fields, role, values.astype(float), n_rows))
    return np.logical_or.reduce(np.array(marks)) if marks else None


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


def _episode_ids(fields: Fields, known_ends: np.ndarray | None, n_rows: int) -> np.ndarray:
    """Ids of any type, renumbered in order of first appearance."""
    ids = pd.factorize(_written_ids(fields))[0]
    if known_ends is not None and len(ids) == known_ends.sum():
        ids = ids[np.cumsum(known_ends) - known_ends]
    fields.check_length("episode", ids, n_rows)
    if ids.min() < 0:
        raise fields.error_at("episode", ids.argmin(), "is empty. Give every row its episode.")
    return ids


def _step_numbers(fields: Fields, n_rows: int) -> np.ndarray:
    steps = fields.scalars("step").astype(np.float64)
    fields.check_length("step", steps, n_rows)
    if not (known := np.isfinite(steps)).all():
        problem = f"is empty or not finite. {fields.other_field_cure('step')}"
        raise fields.error_at("step", known.argmin(), problem)
    return steps


def _in_episode_order(
    fields: Fields, rows: np.ndarray, ids: np.ndarray | None, steps: np.ndarray | None
) -> np.ndarray:
    if ids is None:
        return rows
    if steps is None:
        ordered = rows[np.argsort(ids[rows], kind="stable")]
    else:
        ordered = rows[np.lexsort((steps[rows], ids[rows]))]
        if ((np.diff(ids[ordered]) == 0) & (np.diff(steps[ordered]) == 0)).any():
            fields.notes.append(
                "Some rows share both episode and step, so the file's order was kept."
            )
            return rows
    if (moved := np.flatnonzero(ordered != rows)).size:
        keys = " and ".join(fields.title(role) for role in ("episode", "step") if role in fields)
        fields.notes.append(
            f"Reordered the rows by {keys}, from {fields.source.place(int(rows[moved[0]]))} on."
        )
    return ordered


def _end_flags(fields: Fields, role: str, ends: np.ndarray) -> np.ndarray:
    """A flag for each source row, from a field with one per row or one per episode."""
    flags = fields.flags(role)
    if len(flags) != len(ends) and len(flags) == ends.sum():
        spread = ends.copy()
        spread[ends] = flags
        return spread
    fields.check_length(role, flags, len(ends))
    return flags


def _reasons(
    fields: Fields, flags: dict[str, np.ndarray], ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Gymnasium's `terminated` and `truncated`, from whichever flags the file has."""
    unset = np.zeros_like(ends)
    terminated, truncated, done = (flags.get(role, unset) for role in END_FLAGS)
    if "terminated" not in flags:
        if "done" in flags and "truncated" not in flags:
            fields.notes.append(
                f"{fields.title('done')} does not tell a time limit from a terminal state; "
                "both are stored as terminated."
            )
        return done & ~truncated, truncated.copy()
    if "episode_end" in fields and "truncated" not in flags:
        fields.notes.append(f"Episodes without {fields.title('terminated')} count as truncated.")
        done = done | ends
    return terminated.copy(), truncated | (done & ~terminated)


def _keep_last_of_repeated_flags(fields: Fields, episodes: Episodes) -> None:
    """Clear the flags in a run that lasts to its episode's end, but for the last."""
    flagged = episodes.terminated | episodes.truncated
    numbers = episodes.numbers
    unflagged_so_far = np.cumsum(~flagged)
    repeated = flagged & ~episodes.ends
    repeated &= unflagged_so_far == unflagged_so_far[episodes.ends][numbers]
    if repeated.any():
        episodes.terminated[repeated] = episodes.truncated[repeated] = False
        fields.notes.append(
            f"In {count(len(np.unique(numbers[repeated])), 'episode')} the end flag is set on "
            "more than the last row. Every row was kept, and the flag only on the last; that row "
            "may hold the final state with a placeholder action."
        )
