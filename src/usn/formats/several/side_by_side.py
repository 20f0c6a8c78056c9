"""Files that each hold other fields of the same steps."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from usn.errors import UsnError
from usn.formats.base import Format
from usn.formats.cells import written_ids
from usn.formats.copy import Copy
from usn.formats.edit import Edit
from usn.formats.names import VECTOR_ROLES, NoRoles, role_of_file
from usn.formats.source import Reading, Source, quote


class SideBySide(Format):
    """`titles` has each part, the actions' first, and its own title for each of the whole's."""

    def __init__(
        self, parts: list[tuple[str, Format]], roles: list[dict[str, list[str]]], reading: Reading
    ) -> None:
        super().__init__(parts[0][1].path.parent, reading)
        self.parts, self.roles, self.titles = parts, roles, list[tuple[Format, dict[str, str]]]()

    @property
    def paths(self) -> list[Path]:
        return [path for _, part in self.parts for path in part.paths]

    def read(self) -> Source:
        sources, roles = [(name, part.source) for name, part in self.parts], self.roles
        first = next(at for at, found in enumerate(roles) if "action" in found)
        main_name, main = sources[first]
        joined = replace(main, fields={}, hints={"ignore": []}, notes=[], categories={})
        for at in [first, *(at for at in range(len(sources)) if at != first)]:
            name, source = sources[at]
            stem = role_of_file(Path(name)) or Path(name).name.partition(".")[0]
            titles = {t: f"{stem}_{t}" if t.isdigit() else t for t in source.fields}
            self.titles.append((self.parts[at][1], {new: old for old, new in titles.items()}))
            for role in ("episode", "step"):
                for title in set(roles[at].get(role, ())) & set(joined.fields):
                    _check_same_rows(title, (main_name, joined), (name, source))
            for role in set(roles[at]) & {*VECTOR_ROLES, role_of_file(Path(name))}:
                own = [titles[title] for title in roles[at][role]]
                if role in joined.hints or set(own) & set(joined.fields):
                    raise NoRoles(
                        f"{name} repeats the {role} or its titles. Name the files to import."
                    )
                joined.hints[role] = own
            joined.fields |= {
                titles[t]: f for t, f in source.fields.items() if titles[t] not in joined.fields
            }
            joined.hints["ignore"] += [titles[title] for title in source.hints.get("ignore", ())]
            joined.categories |= source.categories
            joined.notes += [f"{name}: {note}" for note in source.notes]
        joined.layout = (
            f"files that hold the same steps row by row: {quote([n for n, _ in sources])}"
        )
        joined.place = lambda row: f"step {row} (counting from 0; {main.place(row)} of {main_name})"
        return joined

    def files_by_row(self, title: str, n_rows: int) -> np.ndarray:
        part, titles = self.titles[0]
        return part.files_by_row(titles.get(title, title), n_rows)

    def write(self, edit: Edit, copy: Copy) -> None:
        for part, titles in self.titles:
            part.save(edit.retitled(titles.get), copy)


def _check_same_rows(title: str, *named: tuple[str, Source]) -> None:
    (name, source), (other_name, _) = named
    ours, theirs = (pd.Series(written_ids(s.fields[title]())).astype(str) for _, s in named)
    shared = min(len(ours), len(theirs))
    if (odd := np.flatnonzero(ours[:shared] != theirs[:shared])).size:
        raise UsnError(
            f"'{title}' at {source.place(int(odd[0]))} of {name} is {ours[odd[0]]}, and in "
            f"{other_name} it is {theirs[odd[0]]}. Give both files the same rows in the same order."
        )
