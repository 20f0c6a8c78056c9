"""NumPy's .npz and .npy files. Headers are read first, so nothing pickled or huge is loaded."""

import zipfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from usn.errors import UsnError
from usn.formats.limits import SizeBudget
from usn.formats.names import role_of_file, split_file_name
from usn.formats.source import PICKLE_CURE, Loader, Reading, Source, count, place_among_episodes
from usn.formats.storage import NpyFields, NpyTable, Npz

Opener = Callable[[], IO[bytes]]


def read_npz(path: Path, reading: Reading) -> Source:
    with zipfile.ZipFile(path) as archive:
        members = archive.namelist()
    if "content.xml" in members or "xl/workbook.bin" in members:
        raise UsnError("it is a spreadsheet of a kind that usn does not read. Save it as .xlsx.")
    arrays = [member for member in members if member.endswith(".npy")]
    if not arrays and any(member.endswith(".pkl") for member in members):
        raise UsnError(f"it holds a pickle, as torch.save writes. {PICKLE_CURE}")
    if not arrays:
        raise UsnError("it is a zip file without NumPy arrays. Unpack it and import what it holds.")

    def load(member: str) -> np.ndarray:
        with zipfile.ZipFile(path) as archive:
            return read_array(
                member.removesuffix(".npy"), partial(archive.open, member), reading.budget
            )

    fields: dict[str, Loader] = {m.removesuffix(".npy"): partial(load, m) for m in arrays}
    return Source("a NumPy archive", fields, storage=Npz(path))


def are_fields(files: Sequence[Path], reading: Reading) -> bool:
    """Whether each .npy file holds one field, such as the actions, and not one episode's table."""
    stems = [file.stem for file in files]
    if any(map(reading.names, stems)) or {"observation", "action"} <= {*map(role_of_file, files)}:
        return True
    headers = [read_header(partial(_open, file)) for file in files]
    kinds = {(shape[-1] if len(shape) > 1 else dtype.names) for shape, dtype in headers}
    return len(kinds) > 1 or None in kinds


def read_npy_fields(files: Sequence[Path], reading: Reading) -> Source:
    """Named after their files, or if those are like 'run3_obs.npy', after their roles."""
    roles, runs = zip(*map(split_file_name, files), strict=True)
    is_one_run = all(roles) and all(runs) and len(set(runs)) == 1
    stems = [file.stem for file in files]
    names = roles if is_one_run and not any(map(reading.names, stems)) else stems
    fields: dict[str, Loader] = {
        name: partial(read_array, file.stem, partial(_open, file), reading.budget)
        for name, file in zip(names, files, strict=True)
    }
    if len(fields) < len(files):
        raise UsnError("two .npy files have one name. Name the folder of each episode instead.")
    storage = NpyFields(dict(zip(names, files, strict=True)))
    return Source("a NumPy array for each field", fields, storage=storage)


def read_npy(path: Path, reading: Reading) -> Source:
    table = read_array(path.stem, partial(_open, path), reading.budget)
    if table.dtype.names:
        fields: dict[str, Loader] = {name: table[name].copy for name in table.dtype.names}
        return Source("a NumPy record array", fields, storage=NpyTable(path))
    is_mapped_table = table.ndim > 1 and {"observation", "action"} <= reading.mapping.keys()
    if (role := role_of_file(path)) and not is_mapped_table:
        name = path.stem if reading.names(path.stem) else role
        return Source("a NumPy array", {name: lambda: table}, storage=NpyFields({name: path}))
    if table.ndim == 3 and table.size:
        return replace(_episodes_of_tables(table, reading), storage=NpyTable(path))
    if table.ndim != 2:
        raise UsnError(
            f"it is one array of shape {table.shape}, not a table of steps by columns. If the "
            "observations and actions are in separate .npy files, name both."
        )
    return Source("a NumPy matrix", _columns(table), storage=NpyTable(path))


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
