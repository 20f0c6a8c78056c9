"""NumPy's .npz and .npy files. Headers are read first, so nothing pickled or huge is loaded."""

import zipfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from usn.errors import UsnError
from usn.formats.limits import SizeBudget
from usn.formats.source import PICKLE_CURE, Loader, Source


def read_npz(path: Path) -> Source:
    with zipfile.ZipFile(path) as archive:
        members = archive.namelist()
    if any(member.startswith("xl/") or member == "content.xml" for member in members):
        raise UsnError("it is a spreadsheet. Save the sheet as 'CSV UTF-8' and import that.")
    arrays = [member for member in members if member.endswith(".npy")]
    if not arrays and any(member.endswith(".pkl") for member in members):
        raise UsnError(f"it holds a pickle, as torch.save writes. {PICKLE_CURE}")
    if not arrays:
        raise UsnError("it is a zip file without NumPy arrays. Unpack it and import what it holds.")
    budget = SizeBudget()

    def load(member: str) -> np.ndarray:
        with zipfile.ZipFile(path) as archive:
            return _read_array(member.removesuffix(".npy"), partial(archive.open, member), budget)

    return Source("a NumPy archive", {m.removesuffix(".npy"): partial(load, m) for m in arrays})


def read_npy_folder(files: Sequence[Path]) -> Source:
    budget = SizeBudget()
    fields: dict[str, Loader] = {
        file.stem: partial(_read_array, file.stem, partial(_open, file), budget) for file in files
    }
    return Source("a folder of NumPy arrays", fields)


def read_npy(path: Path) -> Source:
    table = _read_array(path.stem, partial(_open, path), SizeBudget())
    if table.dtype.names:
        return Source("a NumPy record array", {n: table[n].copy for n in table.dtype.names})
    if table.ndim != 2:
        raise UsnError(
            f"it is one array of shape {table.shape}, not a table of steps by columns. If the "
            "observations and actions are in separate .npy files, import their folder."
        )
    return Source("a NumPy matrix", {str(at): column.copy for at, column in enumerate(table.T)})


def _open(path: Path) -> IO[bytes]:
    return path.open("rb")


def _read_array(name: str, open_file: Callable[[], IO[bytes]], budget: SizeBudget) -> np.ndarray:
    with open_file() as file:
        is_first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
        if dtype.hasobject:
            raise UsnError(f"'{name}' is an array of pickled objects. {PICKLE_CURE}")
        budget.spend_on_array(name, shape, dtype)
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)
