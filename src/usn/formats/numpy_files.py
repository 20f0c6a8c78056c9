"""NumPy's .npz and .npy files. Headers are read first, so nothing pickled or huge is loaded."""

import shutil
import zipfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from usn.errors import UsnError
from usn.formats.base import Format
from usn.formats.copy import Copy
from usn.formats.edit import Edit, Unwritable
from usn.formats.files import start_of, zip_members
from usn.formats.limits import SizeBudget
from usn.formats.names import role_of_file, split_file_name
from usn.formats.source import PICKLE_CURE, Loader, Reading, Source, count, place_among_episodes
from usn.formats.spelling import with_actions

Opener = Callable[[], IO[bytes]]


class Npz(Format):
    @classmethod
    def matches(cls, path: Path) -> bool:
        return start_of(path).startswith((b"PK\x03\x04", b"PK\x05\x06"))

    def read(self) -> Source:
        members = zip_members(self.path)
        if "content.xml" in members or "xl/workbook.bin" in members:
            raise UsnError(
                "it is a spreadsheet of a kind that usn does not read. Save it as .xlsx."
            )
        arrays = [member for member in members if member.endswith(".npy")]
        if not arrays and any(member.endswith(".pkl") for member in members):
            raise UsnError(f"it holds a pickle, as torch.save writes. {PICKLE_CURE}")
        if not arrays:
            raise UsnError(
                "it is a zip file without NumPy arrays. Unpack it and import what it holds."
            )

        def load(member: str) -> np.ndarray:
            with zipfile.ZipFile(self.path) as archive:
                return read_array(
                    member.removesuffix(".npy"), partial(archive.open, member), self.reading.budget
                )

        fields: dict[str, Loader] = {m.removesuffix(".npy"): partial(load, m) for m in arrays}
        return Source("a NumPy archive", fields)

    def write(self, edit: Edit, copy: Copy) -> None:
        edit.refuse_to_trim_an_axis()
        with (
            zipfile.ZipFile(self.path) as archive,
            zipfile.ZipFile(copy.target(self.path), "w") as packed,
        ):
            packed.comment = archive.comment
            for member in archive.infolist():
                name = member.filename
                entry = zipfile.ZipInfo(name, member.date_time)
                entry.compress_type, entry.external_attr = (
                    member.compress_type,
                    member.external_attr,
                )
                with packed.open(entry, "w", force_zip64=True) as file:
                    if name.endswith(".npy"):
                        _copy_array(name[:-4], partial(archive.open, member), edit, file)
                    else:
                        file.write(archive.read(member))


class NpyFields(Format):
    """A file for each field."""

    def __init__(self, files: Sequence[Path], reading: Reading) -> None:
        """The fields are named after their files, or if those are like 'run3_obs.npy', by role."""
        super().__init__(files[0].parent, reading)
        roles, runs = zip(*map(split_file_name, files), strict=True)
        is_one_run = all(roles) and all(runs) and len(set(runs)) == 1
        stems = [file.stem for file in files]
        names = roles if is_one_run and not any(map(reading.names, stems)) else stems
        self.files = dict(zip(names, files, strict=True))
        if len(self.files) < len(files):
            raise UsnError("two .npy files have one name. Name the folder of each episode instead.")

    @property
    def paths(self) -> list[Path]:
        return list(self.files.values())

    def read(self) -> Source:
        fields: dict[str, Loader] = {
            name: partial(read_array, file.stem, partial(_open, file), self.reading.budget)
            for name, file in self.files.items()
        }
        return Source("a NumPy array for each field", fields)

    def files_by_row(self, title: str, n_rows: int) -> np.ndarray:
        return np.full(n_rows, self.files[title], object)

    def write(self, edit: Edit, copy: Copy) -> None:
        for title, path in self.files.items():
            _write_field(path, title, edit, copy)


class Npy(Format):
    """One field; or a matrix, a stack of matrices or a record array, whose columns are fields."""

    field = ""

    @classmethod
    def matches(cls, path: Path) -> bool:
        return start_of(path).startswith(b"\x93NUMPY")

    def read(self) -> Source:
        path, reading = self.path, self.reading
        table = read_array(path.stem, partial(_open, path), reading.budget)
        if table.dtype.names:
            fields: dict[str, Loader] = {name: table[name].copy for name in table.dtype.names}
            return Source("a NumPy record array", fields)
        is_mapped_table = table.ndim > 1 and {"observation", "action"} <= reading.mapping.keys()
        if (role := role_of_file(path)) and not is_mapped_table:
            self.field = path.stem if reading.names(path.stem) else role
            return Source("a NumPy array", {self.field: lambda: table})
        if table.ndim == 3 and table.size:
            return _episodes_of_tables(table, reading)
        if table.ndim != 2:
            raise UsnError(
                f"it is one array of shape {table.shape}, not a table of steps by columns. If the "
                "observations and actions are in separate .npy files, name both."
            )
        return Source("a NumPy matrix", _columns(table))

    def write(self, edit: Edit, copy: Copy) -> None:
        if self.field:
            _write_field(self.path, self.field, edit, copy)
            return
        edit.refuse_to_trim_an_axis()
        table = np.load(self.path, allow_pickle=False)
        for title in edit.changes:
            if names := table.dtype.names:
                column = with_actions(table[title], edit.cells(title))
                if column.dtype != table.dtype[title].base:  # A name is longer than any before.
                    kinds = {name: table.dtype[name] for name in names}
                    kinds[title] = np.dtype((column.dtype, kinds[title].shape))
                    table = table.astype(list(kinds.items()))
                    table[title] = column
            else:
                cells = (((*index, int(title)), value) for index, value in edit.cells(title))
                table = with_actions(table, cells)
        with copy.target(self.path).open("wb") as file:
            npy.write_array(file, table[edit.kept_of(len(table))] if edit.drops else table)


def are_fields(files: Sequence[Path], reading: Reading) -> bool:
    """Whether each .npy file holds one field, such as the actions, and not one episode's table."""
    stems = [file.stem for file in files]
    if any(map(reading.names, stems)) or {"observation", "action"} <= {*map(role_of_file, files)}:
        return True
    headers = [read_header(partial(_open, file)) for file in files]
    kinds = {(shape[-1] if len(shape) > 1 else dtype.names) for shape, dtype in headers}
    return len(kinds) > 1 or None in kinds


def _columns(table: np.ndarray) -> dict[str, Loader]:
    return {str(at): column.copy for at, column in enumerate(table.T)}


def _episodes_of_tables(tables: np.ndarray, reading: Reading) -> Source:
    """(episodes, steps, columns), where rows of NaN may pad the shorter episodes."""
    is_filled = (tables == tables).any(axis=2)
    is_step = np.logical_or.accumulate(is_filled[:, ::-1], axis=1)[:, ::-1]
    if not (is_real := tables[:, -1].any(axis=1)).all():
        raise UsnError(
            f"episode {is_real.argmin()} ends in a row of zeros, which looks like padding. "
            "Pad with NaN, or save an .npz with 'episode_lengths'."
        )
    table, lengths = tables[is_step], is_step.sum(axis=1)
    source = Source(
        "a NumPy array of {} episodes, {} steps and {} columns".format(*tables.shape),
        _columns(table),
        place=partial(place_among_episodes, lengths),
        episode_lengths=lengths,
    )
    if n_padding := (~is_step).sum():
        source.notes.append(f"Left out {count(n_padding, 'row')} of NaN past episode ends.")
    if table.dtype.kind == "f" and not reading.mapping:
        is_whole = ((table == table.round()) | np.isnan(table)).all(axis=0)
        if is_whole[-1] and not is_whole[:-1].any():
            *observed, last = source.fields
            source.hints = {"observation": observed, "action": [last]}
            source.notes.append("Only the last column has whole numbers, so it is the action.")
    return source


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def read_header(open_file: Opener) -> tuple[tuple[int, ...], np.dtype]:
    with open_file() as file:
        is_first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
    return shape, dtype


def read_array(name: str, open_file: Opener, budget: SizeBudget) -> np.ndarray:
    shape, dtype = read_header(open_file)
    if dtype.hasobject:
        raise UsnError(f"'{name}' is an array of pickled objects. {PICKLE_CURE}")
    budget.spend_on_array(name, shape, dtype)
    with open_file() as file:
        return npy.read_array(file, allow_pickle=False)


def _write_field(path: Path, title: str, edit: Edit, copy: Copy) -> None:
    edit.refuse_to_trim_an_axis()
    with copy.target(path).open("wb") as file:
        _copy_array(title, partial(_open, path), edit, file)


def _copy_array(title: str, open_file: Opener, edit: Edit, target: IO[bytes]) -> None:
    """One that does not change is copied, and never loaded."""
    shape, dtype = read_header(open_file)
    is_cut = bool(shape) and edit.drops
    is_cut = is_cut and (
        edit.has_cut_points(title, shape[0]) or not edit.kept_of(shape[0], title).all()
    )
    if not is_cut and title not in edit.changes:
        with open_file() as file:
            shutil.copyfileobj(file, target)
    elif dtype.hasobject:
        raise Unwritable(
            f"'{title}' is an array of pickled objects, which usn never opens, so no episode can "
            "be taken out of it. Leave out --drop-episodes and --trim-idle."
        )
    else:
        array = with_actions(read_array(title, open_file, SizeBudget()), edit.cells(title))
        npy.write_array(target, edit.cut(title, array), allow_pickle=False)
