"""What every layout provides."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from usn.formats.copy import Copy
from usn.formats.edit import MARKS, Edit, Unwritable
from usn.formats.source import Reading, Source
from usn.video.footage import Footage


class Format(ABC):
    """A file or folder of recordings in one layout.

    Attributes:
        path: the file or folder.
        reading: the import's options.
        derived: a pattern for the fields that training may read in place of the action. If the
            actions change and one of those cannot follow them, no copy is written.
        adds_fields: `write` can add the field that the source calls `added`.
    """

    derived = "(prev|next)_actions?"
    adds_fields = False

    def __init__(self, path: Path, reading: Reading) -> None:
        self.path, self.reading = path, reading

    @classmethod
    def matches(cls, path: Path) -> bool:
        """Whether the file or folder has this layout."""
        return False

    @classmethod
    def footage(cls, path: Path) -> Footage | None:
        """Where the videos of a source of this layout are, if it has any."""
        return None

    @abstractmethod
    def read(self) -> Source:
        """Its fields by name. It is called once, before `write`."""

    def write(self, edit: Edit, copy: Copy) -> None:
        """Make the edit in the copy, and tell it what becomes of each file of the layout."""
        raise Unwritable(f"usn does not write {self.source.layout}.")

    @cached_property
    def source(self) -> Source:
        return self.read()

    @property
    def paths(self) -> list[Path]:
        """The files or folders that were read."""
        return [self.path]

    def files_by_row(self, title: str, n_rows: int) -> np.ndarray:
        """(N,) the file that holds each row's value of a field."""
        return np.full(n_rows, self.path, object)

    def save(self, edit: Edit, copy: Copy) -> None:
        """`write`, with the edit in this source's own terms. An unchanged file keeps its bytes."""
        source = self.source
        if source.added in edit.changes:
            if not self.adds_fields or source.episode_lengths is not None:
                raise Unwritable(
                    f"it has no field for the labels. Add an empty one named '{source.added}'."
                )
            edit.note(f"Added the column '{source.added}' for the labels.")
        # Joined files show their marks as flags. One that lists row numbers has no flag to move.
        changes = {
            title: cells
            for title, cells in edit.changes.items()
            if edit.roles.get(title) not in MARKS or len(source.fields[title]()) == len(edit.kept)
        }
        edit = replace(edit, changes=changes, lengths=source.episode_lengths)
        is_same = edit.is_empty and not any(map(edit.mends, source.contradictions))
        if is_same and self.path.is_file():
            copy.keep(self.path)
        else:
            self.write(edit, copy)
