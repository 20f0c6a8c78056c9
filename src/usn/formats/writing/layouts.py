"""Each file's share of an edit, handed to the writer for its layout."""

import json
import os
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from usn.formats import imitation, storage
from usn.formats.lerobot.metadata import INFO
from usn.formats.minari import METADATA_FILE
from usn.formats.names import normalise
from usn.formats.source import Source
from usn.formats.writing.edit import MARKS, Edit, Unwritable
from usn.formats.writing.hdf5 import RENUMBERED, write_hdf5
from usn.formats.writing.json_files import write_json
from usn.formats.writing.lerobot_rows import write_lerobot
from usn.formats.writing.numpy_files import write_npy_field, write_npy_table, write_npz
from usn.formats.writing.tables import edited_table, rewrite_table
from usn.formats.writing.text import write_text
from usn.formats.writing.workbooks import write_workbook
from usn.formats.writing.zarr_stores import write_zarr


@dataclass(frozen=True)
class Writer:
    """`copy_of` gives the place of a source file's copy, which is there already, unchanged."""

    copy_of: Callable[[Path], Path]
    encoding: str

    def write(self, source: Source, edit: Edit) -> None:
        if source.episode_lengths is not None:
            edit = replace(edit, lengths=source.episode_lengths)
        if not isinstance(source.storage, storage.EndToEnd):
            edit = _without_listed_marks(source, edit)
        if _is_stacked(source) and edit.trims:
            raise Unwritable(
                "its arrays give every episode the same length. Leave out --trim-idle."
            )
        match stored := source.storage:
            case storage.LeRobot():
                write_lerobot(source, edit, self.copy_of)
            case storage.Minari():
                self._minari(stored, edit)
            case storage.EndToEnd():
                self._end_to_end(stored.parts, [length for _, length in source.files], edit)
            case storage.SideBySide():
                for part, titles in stored.parts:
                    self.write(part, edit.retitled({v: k for k, v in titles.items()}.get))
            case _ if edit.is_empty and not source.contradictions:
                return
            case storage.NpyFields():
                for title, path in stored.paths.items():
                    write_npy_field(path, title, edit, self.copy_of(path))
            case storage.Text(path):
                write_text(stored, list(source.fields), edit, self.encoding, self.copy_of(path))
            case storage.Sheet(path):
                write_workbook(stored, source, edit, self.copy_of(path))
            case storage.Json(path):
                write_json(stored, edit, self.encoding, self.copy_of(path))
            case storage.Arrow(path):
                rewrite_table(path, self.copy_of(path), partial(edited_table, edit=edit))
            case storage.Npz(path):
                write_npz(path, edit, self.copy_of(path))
            case storage.NpyTable(path):
                write_npy_table(path, edit, self.copy_of(path))
            case storage.Hdf5(path):
                write_hdf5(stored, edit, self.copy_of(path))
            case storage.Zarr(path):
                write_zarr(stored, edit, self.copy_of(path))
            case _:
                raise Unwritable(f"usn does not write {source.layout}.")

    def _end_to_end(self, sources: Sequence[Source], lengths: list[int], edit: Edit) -> None:
        files = [files_of(source) for source in sources]
        for own, source, part in zip(files, sources, edit.parts(lengths), strict=True):
            # A Hugging Face folder lists its files, so an emptied one has to stay.
            if part.kept.any() or own[0].with_name(imitation.METADATA_FILES[-1]).exists():
                self.write(source, part.retitled(partial(_own_title, source)))
                continue
            folder = Path(os.path.commonpath([path.parent for path in own]))
            if sum(paths[0].is_relative_to(folder) for paths in files) == 1:
                shutil.rmtree(self.copy_of(folder))
            else:
                for copy in map(self.copy_of, own):
                    (shutil.rmtree if copy.is_dir() else os.unlink)(copy)

    def _minari(self, stored: storage.Minari, edit: Edit) -> None:
        assert edit.lengths is not None
        parts = list(edit.parts(edit.lengths))
        totals = {
            "total_episodes": sum(p.kept.any() for p in parts),
            "total_steps": edit.kept.sum(),
        }
        self._metadata(stored.folder, stored.folder, totals if edit.drops else {})
        if isinstance(episodes := stored.episodes, storage.Hdf5):
            if not edit.is_empty:
                write_hdf5(episodes, edit, self.copy_of(episodes.path), is_minari=True)
            return
        n_kept = 0
        for folder, part in zip(episodes, parts, strict=True):
            if not part.kept.any():
                shutil.rmtree(self.copy_of(folder))
                continue
            if not part.is_empty:
                file, *more = folder.glob("part-*")
                if more:
                    raise Unwritable(f"episode {folder.name} is stored in several files.")
                rewrite_table(file, self.copy_of(file), partial(edited_table, edit=part))
            renamed = folder.with_name(str(n_kept))
            if edit.drops and renamed != folder:
                edit.note(RENUMBERED)
                self.copy_of(folder).rename(self.copy_of(renamed))
            if edit.drops and (renamed != folder or part.drops):
                self._metadata(folder, renamed, {"id": n_kept, "total_steps": part.kept.sum()})
            n_kept += 1

    def _metadata(self, folder: Path, renamed: Path, counts: dict[str, int]) -> None:
        data = (folder / METADATA_FILE).read_bytes()
        metadata = json.loads(data)
        if changes := {key: int(value) for key, value in counts.items() if key in metadata}:
            data = json.dumps(metadata | changes).encode()
        self.copy_of(renamed / METADATA_FILE).write_bytes(data)


def files_of(source: Source) -> list[Path]:
    match stored := source.storage:
        case None:
            return []
        case storage.EndToEnd():
            return [path for part in stored.parts for path in files_of(part)]
        case storage.SideBySide():
            return [path for part, _ in stored.parts for path in files_of(part)]
        case storage.NpyFields():
            return list(stored.paths.values())
        case storage.Minari():
            return [stored.folder / METADATA_FILE]
        case storage.LeRobot():
            return [stored.folder / INFO, *stored.files]
        case _:
            return [stored.path]


def files_by_row(source: Source, title: str, n_rows: int) -> np.ndarray:
    """(N,) the file that holds each row's value of a field."""
    match stored := source.storage:
        case storage.EndToEnd():
            lengths = [length for _, length in source.files]
            return np.concatenate(
                [
                    files_by_row(part, _own_title(part, title) or title, length)
                    for part, length in zip(stored.parts, lengths, strict=True)
                ]
            )
        case storage.SideBySide():
            part, titles = stored.parts[0]  # The actions' file comes first.
            return files_by_row(part, {v: k for k, v in titles.items()}.get(title, title), n_rows)
        case storage.NpyFields():
            path = stored.paths[title]
        case storage.LeRobot():
            return np.repeat(np.array(list(stored.files), object), list(stored.files.values()))
        case storage.Zarr():
            path = stored.path / stored.nodes[title] if stored.path.is_dir() else stored.path
        case storage.Minari(episodes=storage.Hdf5(path)):
            pass
        case storage.Minari(episodes=[*folders]) if source.episode_lengths is not None:
            return np.repeat(np.array(folders, object), source.episode_lengths)
        case _:
            (path,) = files_of(source)
    return np.full(n_rows, path, object)


def _is_stacked(source: Source) -> bool:
    """As arrays of (episodes, steps, ...)."""
    stored = source.storage
    is_flat_hdf5 = isinstance(stored, storage.Hdf5) and not stored.datasets
    is_arrays = isinstance(stored, storage.Npz | storage.NpyTable | storage.NpyFields)
    return source.episode_lengths is not None and (is_arrays or is_flat_hdf5)


def _without_listed_marks(source: Source, edit: Edit) -> Edit:
    """Joined files show their marks as flags. One that lists row numbers has no flag to move."""
    changes = {
        title: cells
        for title, cells in edit.changes.items()
        if edit.roles.get(title) not in MARKS or len(source.fields[title]()) == len(edit.kept)
    }
    return replace(edit, changes=changes)


def _own_title(source: Source, title: str) -> str | None:
    alike = (own for own in source.fields if normalise(own) == normalise(title))
    return title if title in source.fields else next(alike, None)
