"""A source's fields by role, converted to numbers or flags, with errors that name the place."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa

from usn.errors import UsnError
from usn.formats.cells import is_text, parse_numbers, trimmed, written_ids
from usn.formats.limits import check_rows
from usn.formats.names import INFERRED, assign_roles, normalise, unused
from usn.formats.source import BadCell, Column, Reading, Routine, Source, count, quote


class Fields:
    """Loads each field at most once, and collects the notes on what was understood.

    Where the file has a row from each annotator, the fields come to have one for each step.
    `step_of_row` then has that row for each of the file's.
    """

    step_of_row: np.ndarray | None = None

    def __init__(self, source: Source, reading: Reading) -> None:
        self.source, self.reading = source, reading
        self.roles = assign_roles(list(source.fields), reading, source.hints)
        self.loaded: dict[str, Column] = {}
        used = "; ".join(f"{role} from {quote(names)}" for role, names in self.roles.items())
        self.notes = [f"Read as {source.layout}.", *source.notes, f"Took {used}."]
        self._spare = unused(list(source.fields), self.roles)
        self.notes += self._describe_spare()
        if "action" not in self.roles:
            self.add_actions(
                len(self.first("annotators" if "annotators" in self else "observation"))
            )

    def add_actions(self, n_rows: int) -> None:
        """Give the actions an empty field of their own, which a copy can then be given."""
        source = self.source
        source.added = source.added or (INFERRED if "action" in source.fields else "action")
        source.fields[source.added] = partial(pa.repeat, "", n_rows)
        self.roles["action"] = [source.added]

    def in_file(self, rows: np.ndarray) -> np.ndarray:
        """The file's first row for each of these."""
        return rows if self.step_of_row is None else np.unique(self.step_of_row, True)[1][rows]

    def __contains__(self, role: str) -> bool:
        return role in self.roles

    def note_use(self, purpose: str, title: str) -> None:
        """Of a field that has no role, but says something of the recordings."""
        self.notes.append(Routine(f"Took the {purpose} from {quote([title])}."))
        if title in self._spare:
            at = self.notes.index(self._describe_spare()[0])
            self._spare.remove(title)
            self.notes[at : at + 1] = self._describe_spare()

    def value_names(self, parts: Mapping[str, np.ndarray]) -> tuple[str, ...]:
        """A name for each value of a row: the source's own, or else `name[i]` in a vector."""
        named = []
        for title, part in parts.items():
            width = part[0].size
            own = self.source.value_names.get(title) or self._listed_names(title, width)
            if len(set(own)) == len(own) == width:
                named += [(title, name) for name in own]
            else:
                named += [("", f"{title}[{i}]" if part.ndim > 1 else title) for i in range(width)]
        uses = Counter(name for _, name in named)
        return tuple(f"{t}.{name}" if t and uses[name] > 1 else name for t, name in named)

    def title(self, role: str) -> str:
        return quote(self.roles[role], most=3)

    def error_at(self, role: str, row: int | np.integer, problem: str) -> UsnError:
        return UsnError(f"{self.title(role)} at {self.source.place(int(row))} {problem}")

    def load(self, name: str) -> Column:
        if name not in self.loaded:
            with self._naming(name):
                values = self.source.fields[name]()
            if not isinstance(values, pa.Array):
                values = np.atleast_1d(values)
                if values.dtype.kind in "SUM":
                    values = values.astype(str).astype(object)
                if values.dtype.kind not in "biufO":
                    raise UsnError(f"'{name}' holds {values.dtype}, not real numbers or text.")
            check_rows(len(values))
            self.loaded[name] = values
        return self.loaded[name]

    def first(self, role: str) -> Column:
        return self.load(self.roles[role][0])

    def parsed(self, name: str) -> np.ndarray:
        """One field as numbers, with NaN for empty cells."""
        values = self.load(name)
        if not is_text(values) or not (cells := trimmed(values)):
            return np.asarray(values)
        with self._naming(name, cells_per_row=len(cells) // len(values)):
            numbers = parse_numbers(cells).reshape(len(values), -1)
        return numbers[:, 0] if numbers.size == len(numbers) else numbers

    def joined(self, parts: Mapping[str, np.ndarray], dtype: type) -> np.ndarray:
        """`side_by_side`. The loaded fields then share its memory, and take none of their own."""
        rows, start = side_by_side(parts, dtype), 0
        for name, part in parts.items() if len(parts) > 1 and len(rows) else ():
            own = rows[:, start : (start := start + part[0].size)]
            if self.loaded.get(name) is part and part.dtype == rows.dtype:
                self.loaded[name] = own.reshape(part.shape)
        return rows

    def ids(self, name: str) -> np.ndarray:
        """One field as names, with None for an empty cell."""
        if np.size((values := self.load(name))[:1]) > 1:
            raise UsnError(f"{quote([name])} must hold one name in a row.")
        codes, ids = pd.factorize(written_ids(values))
        return np.array([*(str(own).removesuffix(".0") for own in ids), None], object)[codes]

    def scalars(self, role: str) -> np.ndarray:
        return self.one_per_row(role, side_by_side({n: self.parsed(n) for n in self.roles[role]}))

    def one_per_row(self, role: str, values: np.ndarray) -> np.ndarray:
        if values.size != len(values):
            raise UsnError(
                f"{self.title(role)} has shape {values.shape}, but the {role} is one value per "
                f"row. {self.other_field_cure(role)}"
            )
        return values.ravel()

    def flags(self, role: str) -> np.ndarray:
        values = self.scalars(role)
        blank = np.isnan(values)
        if (odd := np.flatnonzero(~blank & (values != 0) & (values != 1))).size:
            problem = f"is {values[odd[0]]:g}, not 0, 1, true or false."
            raise self.error_at(role, odd[0], f"{problem} {self.other_field_cure(role)}")
        if blank.any():
            cells = count(blank.sum(), "empty cell")
            self.notes.append(f"Took {cells} of {self.title(role)} to mean false.")
        return values == 1

    def check_length(self, role: str, values: np.ndarray, n_rows: int) -> None:
        if len(values) != n_rows:
            raise UsnError(
                f"{self.title(role)} has {count(len(values), 'row')}, but there are "
                f"{count(n_rows, 'action')}. {self.other_field_cure(role)}"
            )

    @staticmethod
    def other_field_cure(role: str) -> str:
        return f"Correct it, choose another with --map {role}=NAME, or none with --map {role}=."

    def _describe_spare(self) -> list[str]:
        return [f"Did not use {quote(self._spare)}."] * bool(self._spare)

    def _listed_names(self, title: str, width: int) -> tuple[str, ...]:
        """An array 'state_names' beside 'states' names its columns."""
        pattern = rf"{re.escape(normalise(title).removesuffix('s'))}s?_names"
        for other in self._spare if width > 1 else ():
            if re.fullmatch(pattern, normalise(other)):
                with suppress(UsnError):
                    if is_text(names := self.load(other)) and len(names) == width:
                        self.note_use(f"names in {quote([title])}", other)
                        return tuple(trimmed(names).to_pylist())
        return ()

    @contextmanager
    def _naming(self, name: str, cells_per_row: int = 1) -> Iterator[None]:
        try:
            yield
        except BadCell as error:
            place = self.source.place(error.row // cells_per_row)
            raise UsnError(f"{quote([name])} at {place} {error.problem}") from None


def side_by_side(parts: Mapping[str, np.ndarray], dtype: type | None = None) -> np.ndarray:
    (first, values), *others = parts.items()
    for name, part in others:
        if len(part) != len(values):
            raise UsnError(f"'{name}' has {len(part)} rows and '{first}' has {len(values)}.")
    if not others or not len(values):
        return values
    return np.hstack([part.reshape(len(part), -1) for part in parts.values()], dtype=dtype)


def in_order(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """`values[rows]` for rows that do not repeat. An array that can serve as it is, does."""
    if len(rows) == len(values) and (rows[1:] > rows[:-1]).all():
        return np.require(values, requirements=["C_CONTIGUOUS", "WRITEABLE", "ENSUREARRAY"])
    return values[rows]
