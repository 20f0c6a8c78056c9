"""A source's fields by role, converted to numbers or flags, with errors that name the place."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from usn.errors import UsnError
from usn.formats.cells import is_text, parse_numbers
from usn.formats.limits import check_rows
from usn.formats.names import RoleMapping, assign_roles, unused
from usn.formats.source import BadCell, Source, count, quote


class Fields:
    """Loads each field at most once, and collects the notes on what was understood."""

    def __init__(self, source: Source, mapping: RoleMapping) -> None:
        self.source = source
        self.roles = assign_roles(list(source.fields), mapping)
        self.loaded: dict[str, np.ndarray] = {}
        used = "; ".join(f"{role} from {quote(names)}" for role, names in self.roles.items())
        self.notes = [f"Read as {source.layout}.", *source.notes, f"Took {used}."]
        if spare := unused(list(source.fields), self.roles):
            self.notes.append(f"Did not use {quote(spare)}.")

    def __contains__(self, role: str) -> bool:
        return role in self.roles

    def title(self, role: str) -> str:
        return quote(self.roles[role], most=3)

    def error_at(self, role: str, row: int | np.integer, problem: str) -> UsnError:
        return UsnError(f"{self.title(role)} at {self.source.place(int(row))} {problem}")

    def raw(self, name: str) -> np.ndarray:
        """One field, as numbers or as an object array of strings."""
        if name not in self.loaded:
            with self._naming(name):
                values = np.atleast_1d(self.source.fields[name]())
            check_rows(len(values))
            if values.dtype.kind in "SU":
                values = values.astype(str).astype(object)
            if values.dtype.kind not in "biufO":
                raise UsnError(f"'{name}' holds {values.dtype}, not real numbers or text.")
            self.loaded[name] = values
        return self.loaded[name]

    def parts(self, role: str) -> dict[str, np.ndarray]:
        """Each of a role's fields as numbers, with NaN for empty cells."""
        parts = {}
        for name in self.roles[role]:
            values = self.raw(name)
            if is_text(values) and values.size:
                with self._naming(name, cells_per_row=values.size // len(values)):
                    values = parse_numbers(values.ravel()).reshape(len(values), -1)
            parts[name] = values
        (first, n_rows), *others = [(name, len(values)) for name, values in parts.items()]
        for name, length in others:
            if length != n_rows:
                raise UsnError(f"'{name}' has {length} rows and '{first}' has {n_rows}.")
        return parts

    def numbers(self, role: str) -> np.ndarray:
        """A role's fields side by side, or its one field in the shape it has."""
        parts = list(self.parts(role).values())
        if len(parts) == 1 or not len(parts[0]):
            return parts[0]
        return np.hstack([part.reshape(len(part), -1) for part in parts])

    def columns(self, role: str) -> tuple[str, ...]:
        """A name for each of a role's values in one row, with `name[i]` for those of a vector."""
        names = []
        for name, part in self.parts(role).items():
            width = part[0].size
            is_scalar = width == 1 and self.raw(name).ndim == 1
            names += [name] if is_scalar else [f"{name}[{index}]" for index in range(width)]
        return tuple(names)

    def scalars(self, role: str) -> np.ndarray:
        return self.one_per_row(role, self.numbers(role))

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

    @contextmanager
    def _naming(self, name: str, cells_per_row: int = 1) -> Iterator[None]:
        try:
            yield
        except BadCell as error:
            place = self.source.place(error.row // cells_per_row)
            raise UsnError(f"{quote([name])} at {place} {error.problem}") from None
