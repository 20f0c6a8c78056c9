"""What is to change in a source, in terms that every layout shares."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np

from usn.errors import UsnError
from usn.formats.names import normalise
from usn.formats.source import quote

# What one field holds of one action: a name, or its numbers in a row.
Value: TypeAlias = str | list[float]

# Such an array describes actions or columns, and only by chance has a value for each episode.
_DESCRIPTION = re.compile(r"(.*_)?(names|columns|keys|meanings|mean|std|scale|low|high|shape)")


class Unwritable(UsnError):
    """The change cannot be made in this layout."""


@dataclass(frozen=True)
class Edit:
    """For a source of N rows.

    Attributes:
        rows: those whose action changes, rising. All of them are kept.
        actions: by field, the new value for each of those rows.
        kept: (N,) false on the rows of dropped episodes.
        groupings: each (N,) way to number the episodes, the source's own first.
        roles: by field, for those that have one.
        lengths: the rows in each entry, where the fields have an entry for each episode.
        notes: what the user should know of the copy. The parts of an edit share the list.
    """

    rows: np.ndarray
    actions: Mapping[str, list[Value]]
    kept: np.ndarray
    groupings: tuple[np.ndarray, ...]
    roles: Mapping[str, str]
    lengths: np.ndarray | None
    notes: list[str]

    @property
    def drops(self) -> bool:
        return not self.kept.all()

    @property
    def is_empty(self) -> bool:
        return not self.drops and not (self.actions and len(self.rows))

    def parts(self, lengths: np.ndarray | list[int]) -> Iterator[Self]:
        """For consecutive runs of rows, such as files or episodes."""
        for stop, length in zip(np.cumsum(lengths), lengths, strict=True):
            rows = slice(stop - length, stop)
            changed = slice(*np.searchsorted(self.rows, [rows.start, stop]))
            yield replace(
                self,
                rows=self.rows[changed] - rows.start,
                actions={title: values[changed] for title, values in self.actions.items()},
                kept=self.kept[rows],
                groupings=tuple(numbers[rows] for numbers in self.groupings),
                lengths=None,
            )

    def retitled(self, own_title: Callable[[str], str | None]) -> Self:
        """For a file that has other titles, or only some of the fields."""
        return replace(
            self,
            actions={own: v for title, v in self.actions.items() if (own := own_title(title))},
            roles={own: role for title, role in self.roles.items() if (own := own_title(title))},
        )

    def cells(self, title: str) -> Iterator[tuple[tuple[int, ...], Value]]:
        """Each new value of a field, with its (row,) or its (episode, step)."""
        if title not in self.actions:
            return iter(())
        places: Iterator[tuple[int, ...]] = zip(self.rows.tolist())
        if self.lengths is not None:
            starts = np.cumsum(self.lengths) - self.lengths
            entries = np.searchsorted(starts, self.rows, side="right") - 1
            places = zip(entries.tolist(), (self.rows - starts[entries]).tolist(), strict=True)
        return zip(places, self.actions[title], strict=True)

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
                    lasts = np.append(firsts[1:], len(kept)) - 1
                    return np.insert(kept, lasts + 1, kept[lasts])
            if length == len(kept) + 1:
                return np.append(kept, kept[-1])
        if self.drops and length > 1 and is_spare:
            self.note(f"Left {quote([title])} whole: it does not go by steps or by episodes.")
        return np.ones(length, dtype=bool)

    def has_cut_points(self, title: str, length: int) -> bool:
        """Whether a field lists the rows at which episodes start or end, which a drop moves."""
        is_mark = self.roles.get(title) in ("episode_start", "episode_end")
        return self.drops and is_mark and length != len(self.kept)

    def moved(self, title: str, points: np.ndarray) -> np.ndarray:
        """Cut points, counted in the rows that stay."""
        names_last_rows = self.roles[title] == "episode_end" and len(self.kept) - 1 in points[-1:]
        old = points.ravel().astype(np.int64) + names_last_rows
        before = np.append(0, np.cumsum(self.kept))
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
