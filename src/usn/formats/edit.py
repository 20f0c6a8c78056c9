"""What is to change in a source, in terms that every layout shares."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from usn.errors import UsnError
from usn.formats.names import normalise
from usn.formats.source import quote

# What one field holds of one action: a name, or its numbers in a row.
Value: TypeAlias = str | list[float]

MARKS = ("episode_start", "episode_end")
RENUMBERED = "Renumbered the episodes, since the library that reads them allows no gaps."
SAME_LENGTH = "its arrays give every episode the same length. Leave out --trim-idle."
# Such an array describes actions or columns, and only by chance has a value for each episode.
_DESCRIPTION = re.compile(r"(.*_)?(names|columns|keys|meanings|mean|std|scale|low|high|shape)")


class Unwritable(UsnError):
    """The change cannot be made in this layout."""


class Cells(NamedTuple):
    """Rising rows of one field, and a value for each. Numbers may come as an (n, width) array."""

    rows: np.ndarray
    values: Sequence[Value] | np.ndarray

    def items(self) -> Iterator[tuple[int, Value]]:
        values = self.values.tolist() if isinstance(self.values, np.ndarray) else self.values
        return zip(self.rows.tolist(), values, strict=True)


@dataclass(frozen=True)
class Edit:
    """For a source of N rows.

    Attributes:
        changes: by field, the cells that change. All of their rows are kept.
        kept: (N,) false on the rows of dropped episodes, and on those trimmed from an end.
        groupings: each (N,) way to number the episodes, the source's own first.
        roles: by field, for those that have one.
        lengths: the rows in each entry, where the fields have an entry for each episode.
        notes: what the user should know of the copy. The parts of an edit share the list.
        rejected: the messages of the metadata faults that the user has rejected.
        delays: by the source's number of an episode and by camera, the frames by which a video is
            late. The rows that it has no frame for are not kept.
    """

    changes: Mapping[str, Cells]
    kept: np.ndarray
    groupings: tuple[np.ndarray, ...]
    roles: Mapping[str, str]
    lengths: np.ndarray | None
    notes: list[str]
    rejected: Sequence[str] = ()
    delays: Mapping[int, Mapping[str, int]] = field(default_factory=dict)

    @cached_property
    def drops(self) -> bool:
        return not self.kept.all()

    @property
    def is_empty(self) -> bool:
        return not self.drops and not self.changes

    @cached_property
    def trims(self) -> bool:
        """Whether an episode loses only some of its rows."""
        episodes = self.groupings[-1]
        return bool((np.isin(episodes, np.unique(episodes[~self.kept])) & self.kept).any())

    def delay(self, episode: int, camera: str) -> int:
        return self.delays.get(episode, {}).get(camera, 0)

    def mends(self, contradiction: str) -> bool:
        return not any(message.endswith(contradiction) for message in self.rejected)

    def refuse_to_trim_an_axis(self) -> None:
        """For arrays, which have `lengths` only if they are (episodes, steps, ...)."""
        if self.lengths is not None and self.trims:
            raise Unwritable(SAME_LENGTH)

    def parts(self, lengths: np.ndarray | list[int]) -> Iterator[Self]:
        """For consecutive runs of rows, such as files or episodes."""
        for stop, length in zip(np.cumsum(lengths), lengths, strict=True):
            yield self.part(slice(stop - length, stop))

    def part(self, rows: slice) -> Self:
        changes = {}
        for title, cells in self.changes.items():
            own = slice(*np.searchsorted(cells.rows, [rows.start, rows.stop]))
            if own.start < own.stop:
                changes[title] = Cells(cells.rows[own] - rows.start, cells.values[own])
        return replace(
            self,
            changes=changes,
            kept=self.kept[rows],
            groupings=tuple(numbers[rows] for numbers in self.groupings),
            lengths=None,
        )

    def spread(self, step_of_row: np.ndarray) -> Self:
        """For a file in which several rows stand for each of this edit's."""
        changes = {}
        for title, cells in self.changes.items():
            rows = np.flatnonzero(np.isin(step_of_row, cells.rows))
            at, values = np.searchsorted(cells.rows, step_of_row[rows]), cells.values
            own = values[at] if isinstance(values, np.ndarray) else [values[n] for n in at]
            changes[title] = Cells(rows, own)
        groupings = tuple(numbers[step_of_row] for numbers in self.groupings)
        return replace(self, changes=changes, kept=self.kept[step_of_row], groupings=groupings)

    def retitled(self, own_title: Callable[[str], str | None]) -> Self:
        """For a file that has other titles, or only some of the fields."""
        return replace(
            self,
            changes={own: v for title, v in self.changes.items() if (own := own_title(title))},
            roles={own: role for title, role in self.roles.items() if (own := own_title(title))},
        )

    def cells(self, title: str) -> Iterator[tuple[tuple[int, ...], Value]]:
        """Each new value of a field, with its (row,) or its (episode, step)."""
        if (cells := self.changes.get(title)) is None:
            return iter(())
        places: Iterator[tuple[int, ...]] = zip(cells.rows.tolist())
        if self.lengths is not None:
            starts = np.cumsum(self.lengths) - self.lengths
            entries = np.searchsorted(starts, cells.rows, side="right") - 1
            places = zip(entries.tolist(), (cells.rows - starts[entries]).tolist(), strict=True)
        return zip(places, (value for _, value in cells.items()), strict=True)

    def kept_of(self, length: int, title: str = "") -> np.ndarray:
        """Which entries stay, of a table or a field with one for each step, state or episode."""
        kept = self.kept
        if length == len(kept):
            return kept
        is_spare = bool(title) and title not in self.roles
        if self.drops and not (is_spare and _DESCRIPTION.fullmatch(normalise(title))):
            for numbers in self.groupings:
                firsts = np.sort(np.unique(numbers, return_index=True)[1])
                if length == len(firsts):
                    if is_spare:
                        self.note(f"Took {quote([title])} to have an entry for each episode.")
                    return np.isin(numbers[firsts], numbers[kept])
                if length == len(kept) + len(firsts):  # with the final observations
                    return np.concatenate([_and_next(own) for own in np.split(kept, firsts[1:])])
            if length == len(kept) + 1:
                last = np.argmax(self.groupings[-1] == self.groupings[-1][-1])
                return np.append(kept[:last], _and_next(kept[last:]))
        if self.drops and length > 1 and is_spare:
            self.note(f"Left {quote([title])} whole: it does not go by steps or by episodes.")
        return np.ones(length, dtype=bool)

    def has_cut_points(self, title: str, length: int) -> bool:
        """Whether a field lists the episodes' starts, ends or lengths, which a cut changes."""
        role = self.roles.get(title)
        is_mark = role in MARKS or (role == "episode_length" and self.trims)
        return self.drops and is_mark and length != len(self.kept)

    def moved(self, title: str, points: np.ndarray) -> np.ndarray:
        """Cut points, counted in the rows that stay."""
        before = np.append(0, np.cumsum(self.kept))
        if self.roles[title] == "episode_length":
            lengths = np.diff(before[np.cumsum(points.astype(np.int64))], prepend=0)
            return lengths[lengths > 0].astype(points.dtype).reshape(-1, *points.shape[1:])
        names_last_rows = self.roles[title] == "episode_end" and len(self.kept) - 1 in points[-1:]
        old = points.ravel().astype(np.int64) + names_last_rows
        implied = [before[edge] for edge in (0, len(self.kept)) if edge not in old]
        new = np.setdiff1d(before[old], implied) - names_last_rows
        return new.astype(points.dtype).reshape(-1, *points.shape[1:])

    def cut(self, title: str, array: np.ndarray) -> np.ndarray:
        """An array without the dropped episodes."""
        if not self.drops or not array.ndim:
            return array
        if self.has_cut_points(title, len(array)):
            return self.moved(title, array)
        return array[self.kept_of(len(array), title)]

    def note(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)


def _and_next(kept: np.ndarray) -> np.ndarray:
    """Of an episode's observations: those of its kept steps, and the one after the last of them."""
    states = np.append(kept, False)
    states[np.flatnonzero(kept)[-1:] + 1] = True
    return states
