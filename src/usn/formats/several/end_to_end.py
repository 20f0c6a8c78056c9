"""Files that follow one another, such as one for each episode."""

import re
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from usn.errors import UsnError
from usn.formats import imitation
from usn.formats.base import Format
from usn.formats.copy import Copy, common_folder
from usn.formats.edit import RENUMBERED, Edit, Unwritable
from usn.formats.interpret.fields import Fields
from usn.formats.interpret.marks import as_flags
from usn.formats.interpret.stacked_episodes import unstack_episodes
from usn.formats.limits import check_rows
from usn.formats.names import normalise
from usn.formats.source import (
    Column,
    Loader,
    Reading,
    Source,
    count,
    join_pieces,
    locate,
    quote,
    reporting,
)


class EndToEnd(Format):
    def __init__(self, parts: list[tuple[str, Format]], reading: Reading) -> None:
        super().__init__(parts[0][1].path.parent, reading)
        self.names, self.parts = [name for name, _ in parts], [part for _, part in parts]
        self.derived = self.parts[0].derived

    @property
    def paths(self) -> list[Path]:
        return [path for part in self.parts for path in part.paths]

    def read(self) -> Source:
        sources, reading = (
            [(n, p.source) for n, p in zip(self.names, self.parts, strict=True)],
            self.reading,
        )
        names, files, lengths, notes = [name for name, _ in sources], [], [], dict[str, str]()
        for name, source in sources:
            with reporting(name):
                files.append(fields := Fields(source, reading))
                n_own_notes = len(fields.notes)
                unstack_episodes(fields)
                lengths.append(len(fields.first("action")))
            _check_same_fields((names[0], files[0]), (name, fields))
            check_rows(sum(lengths))
            for note in [*source.notes, *fields.notes[n_own_notes:]]:
                notes.setdefault(note, f"{name}: {note}")
        first = files[0].source

        def load(title: str) -> Column:
            role = next((role for role, titles in files[0].roles.items() if title in titles), "")
            pieces = []
            for name, fields, n_rows in zip(names, files, lengths, strict=True):
                with reporting(name):
                    if not (own := _own_title(fields.source, title)):
                        raise UsnError(f"it has no {quote([title])}.")
                    is_mark = role in ("episode_start", "episode_end")
                    pieces.append(as_flags(fields, role, n_rows) if is_mark else fields.load(own))
                    del fields.loaded[own]
            _check_lengths(title, role, [len(piece) for piece in pieces], lengths, names)
            if all(isinstance(piece, pa.Array) for piece in pieces):
                return pa.concat_arrays(pieces)
            return join_pieces(title, [np.asarray(piece) for piece in pieces], names)

        def place(row: int) -> str:
            at, row = locate(lengths, row)
            return f"{files[at].source.place(row)} of {names[at]}"

        stored = [fields.source.episode_lengths for fields in files]
        whole = [[n] if own is None else own for own, n in zip(stored, lengths, strict=True)]
        fields_by_title: dict[str, Loader] = {title: partial(load, title) for title in first.fields}
        order = f"Read {count(len(names), 'file')}, in this order: {quote(names, most=4)}."
        return replace(
            first,
            fields=fields_by_title,
            notes=[
                order,
                *list(notes.values())[:5],
                *["And so on in later files."] * (len(notes) > 5),
            ],
            place=place,
            episode_lengths=None if all(own is None for own in stored) else np.concatenate(whole),
            episode_names=None,
            fps=first.fps if all(source.fps == first.fps for _, source in sources) else None,
            contradictions=[f"in {n}, {c}" for n, source in sources for c in source.contradictions],
            provenance={},
            files=list(zip(names, lengths, strict=True)),
            categories={
                title: tuple(
                    dict.fromkeys(w for f in files for w in f.source.categories.get(title, ()))
                )
                for title in first.categories
            },
        )

    def files_by_row(self, title: str, n_rows: int) -> np.ndarray:
        return np.concatenate(
            [
                part.files_by_row(_own_title(part.source, title) or title, length)
                for part, (_, length) in zip(self.parts, self.source.files, strict=True)
            ]
        )

    def save(self, edit: Edit, copy: Copy) -> None:
        edits = list(edit.parts([length for _, length in self.source.files]))
        # ACT counts its files, and stacks their episodes.
        is_act = self.names == [f"episode_{number}.hdf5" for number in range(len(edits))]
        if is_act and len({len(own.kept) for own in edits}) == 1 < len(
            {own.kept.sum() for own in edits} - {0}
        ):
            raise Unwritable("ACT needs its episodes equally long. Leave out --trim-idle.")
        n_kept = 0
        for part, own, others in zip(self.parts, edits, self._companions(copy), strict=True):
            # A Hugging Face folder lists its files, so an emptied one has to stay.
            if (
                not own.kept.any()
                and not part.path.with_name(imitation.METADATA_FILES[-1]).exists()
            ):
                copy.leave_out(*part.paths, *others)
                continue
            if is_act and part.path.stem != (stem := f"episode_{n_kept}"):
                edit.note(RENUMBERED)
                for file in [part.path, *others]:
                    copy.rename(file, file.with_name(file.name.replace(part.path.stem, stem)))
            if not own.drops:
                copy.keep(*others)
            part.source.added = self.source.added
            part.save(own.retitled(partial(_own_title, part.source)), copy)
            n_kept += 1

    def _companions(self, copy: Copy) -> list[list[Path]]:
        """For each part, the other files in a folder of its own, or that are named after it."""
        folders = [common_folder(part.paths) for part in self.parts]
        uses = Counter(parent for folder in folders for parent in (folder, *folder.parents))
        by_folder = {folder: at for at, folder in enumerate(folders) if uses[folder] == 1}
        by_stem = {
            path.with_name(path.name.partition(".")[0]): at
            for at, part in enumerate(self.parts)
            for path in part.paths
        }
        read, found = set(self.paths), [list[Path]() for _ in self.parts]
        for file in copy.unknown:
            if read.isdisjoint([file, *file.parents]):
                ends = [mark.start() for mark in re.finditer(r"(?<=.)[._-]", file.name)]
                owners = [by_stem.get(file.parent / file.name[:end]) for end in reversed(ends)]
                owners += map(by_folder.get, file.parents)
                if (owner := next((at for at in owners if at is not None), None)) is not None:
                    found[owner].append(file)
        return found


def _own_title(source: Source, title: str) -> str | None:
    """A file's own spelling of a title."""
    alike = (own for own in source.fields if normalise(own) == normalise(title))
    return title if title in (*source.fields, source.added) else next(alike, None)


def _check_same_fields(*named: tuple[str, Fields]) -> None:
    (name, first), (other_name, other) = named
    for role in {**first.roles, **other.roles}:
        ours, theirs = (fields.roles.get(role, []) for fields in (first, other))
        if sorted(map(normalise, ours)) != sorted(map(normalise, theirs)):
            raise UsnError(
                f"the {role} is {quote(ours) or 'absent'} in {name} and "
                f"{quote(theirs) or 'absent'} in {other_name}. {first.other_field_cure(role)}"
            )
    spaces = [(f.source.observation_space, f.source.action_space) for f in (first, other)]
    if spaces[0] != spaces[1]:
        raise UsnError(f"{name} and {other_name} declare different spaces. Import one at a time.")
    if first.source.value_names != other.source.value_names:
        raise UsnError(
            f"{name} and {other_name} name their channels differently. Import one at a time."
        )


def _check_lengths(
    title: str, role: str, found: list[int], n_rows: list[int], names: list[str]
) -> None:
    """Totals could agree by chance while every later step is out of line."""
    surplus = np.subtract(found, n_rows)
    if role == "observation":
        odd = (surplus < 0) | ((surplus > 0) != (np.median(surplus) > 0))
    else:
        odd = (surplus != 0) & (surplus.sum() == 0)
    if odd.any():
        at = int(odd.argmax())
        raise UsnError(
            f"{names[at]} has {count(found[at], 'row')} of '{title}' for "
            f"{count(n_rows[at], 'action')}. Correct or remove that file."
        )
