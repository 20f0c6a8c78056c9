"""Choosing the reader for a file, by its first bytes, or for a folder, by what it holds."""

import re
import zipfile
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import pandas as pd

from usn.errors import UsnError
from usn.formats import imitation, rllib
from usn.formats.arrow_tables import read_arrow, read_parquet
from usn.formats.delimited import read_delimited
from usn.formats.hdf5 import read_hdf5
from usn.formats.json_records import read_json
from usn.formats.lerobot.metadata import is_lerobot
from usn.formats.lerobot.reader import read_lerobot
from usn.formats.memory import read_arrays, read_frame, read_records
from usn.formats.minari import HDF5_FILE, find_minari_data, read_minari
from usn.formats.names import NoRoles, assign_roles, split_file_name
from usn.formats.numpy_files import are_fields, read_npy, read_npy_fields, read_npz
from usn.formats.several import join_sources
from usn.formats.source import (
    CODECS,
    PICKLE_CURE,
    NoRows,
    Reading,
    Source,
    natural_key,
    open_bytes,
    quote,
)
from usn.formats.spreadsheets import read_workbook
from usn.formats.zarr_stores import is_zarr, read_zarr

_JSON_START = re.compile(rb"(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*\"")
_PICKLE_START = re.compile(rb"\x80[\x02-\x05]")
_ARROW_START = (b"ARROW1", b"\xff\xff\xff\xff")
_JSON = (".json", ".jsonl", ".ndjson")
_BINARY = (".npz", ".npy", ".parquet", ".h5", ".hdf5", ".xlsx")
# The kinds of file that a folder may hold, in the order in which they are tried.
_KINDS = [
    *[(suffix,) for suffix in (".npy", ".arrow", ".parquet")],
    _JSON,
    *[(".csv", ".tsv"), (".npz",), (".h5", ".hdf5"), (".xlsx",), (".txt", ".dat")],
]


def open_source(given: Any, reading: Reading) -> Source:
    """Of a path, a DataFrame, a dict of arrays, or a list of any one of those."""
    if isinstance(given, list):
        is_records = isinstance(given[0], Mapping)
        return (read_records if is_records else _open_several)(given, reading)
    if isinstance(given, pd.DataFrame):
        return read_frame(given, reading)
    if isinstance(given, Mapping):
        return read_arrays(given, reading)
    if is_lerobot(given):
        return read_lerobot(given, reading)
    if is_zarr(given):
        return read_zarr(given, reading)
    if minari_data := find_minari_data(given):
        return read_minari(minari_data, reading)
    return (_open_folder if given.is_dir() else _open_file)(given, reading)


def short_names(parts: Sequence[Any]) -> list[str]:
    """File names, with the folder's where they are not enough. Never a whole path."""
    if not isinstance(parts[0], Path):
        return [f"table {number}" for number in range(len(parts))]
    is_enough = len({path.absolute().name for path in parts}) == len(parts)
    return ["/".join(path.absolute().parts[-1 if is_enough else -2 :]) for path in parts]


def data_files(folder: Path) -> list[list[Path]]:
    """A folder's files of each kind that it has, in counting order."""
    # Hugging Face's `datasets` leaves the results of `map` beside the data, as cache files, and
    # Excel leaves a lock file beside an open workbook.
    files = [p for p in _entries(folder) if p.is_file() and not p.name.startswith(("cache-", "~$"))]
    by_kind = [[file for file in files if _suffix(file) in suffixes] for suffixes in _KINDS]
    return [kind for kind in by_kind if kind]


def skipped_files(folder: Path, read: Sequence[Path]) -> list[str]:
    """A note on what else a folder holds that could be recordings."""
    found = {*(file for kind in data_files(folder) for file in kind), *_subfolders(folder)}
    names = {path.name for path in found - set(read)} - set(imitation.METADATA_FILES)
    listed = quote(sorted(names, key=natural_key), most=4)
    return [f"Skipped {listed} in the folder. To import files of several kinds, name each."] * bool(
        names
    )


def _entries(folder: Path) -> list[Path]:
    return sorted((p for p in folder.iterdir() if not p.name.startswith(".")), key=natural_key)


def _suffix(path: Path) -> str:
    return Path(re.sub(r"\.(gz|bz2|zst)$", "", path.name.lower())).suffix


def _open_file(path: Path, reading: Reading) -> Source:
    source = _read_file(path, reading)
    imitation.adapt(source, reading)
    rllib.adapt(source)
    return source


def _read_file(path: Path, reading: Reading) -> Source:
    with path.open("rb") as file:
        start = file.read(8)
    if start.startswith(b"PAR1"):
        return read_parquet(path, reading)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        with zipfile.ZipFile(path) as archive:
            is_workbook = "xl/workbook.xml" in archive.namelist()
        return (read_workbook if is_workbook else read_npz)(path, reading)
    if start.startswith(b"\x93NUMPY"):
        return read_npy(path, reading)
    if start.startswith(_ARROW_START):
        return read_arrow(path, reading)
    if h5py.is_hdf5(path):
        return read_hdf5(path, reading)
    if _PICKLE_START.match(start) or _suffix(path) in (".pkl", ".pickle"):
        raise UsnError(f"it is a pickle. {PICKLE_CURE}")
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise UsnError("it is an old or encrypted workbook. Save it as .xlsx, with no password.")
    is_packed_binary = start.startswith(tuple(CODECS)) and _suffix(path) in (*_BINARY, ".tar")
    if is_packed_binary or start.startswith(b"\xfd7zXZ") or _suffix(path) == ".tgz":
        raise UsnError("it is compressed. Unpack it and import what it holds.")
    if start and _suffix(path) in _BINARY:
        raise UsnError(f"it does not start as a {path.suffix} file does. Copy or save it again.")
    with open_bytes(path) as file:
        is_json = _JSON_START.match(file.read(1024)) or _suffix(path) in _JSON
    return (read_json if is_json else read_delimited)(path, reading)


def _open_several(parts: list[Any], reading: Reading) -> Source:
    names = short_names(parts)
    if isinstance(parts[0], Path):
        if runs := _by_run(parts):
            names, parts = short_names([files[0] for files in runs]), runs
        elif all(p.suffix.lower() == ".npy" for p in parts) and are_fields(parts, reading):
            return read_npy_fields(parts, reading)
    return join_sources(names, [partial(open_source, part, reading) for part in parts], reading)


def _by_run(files: list[Path]) -> list[list[Path]]:
    """Such as obs_1.npy with actions_1.npy, and obs_2.npy with actions_2.npy."""
    runs: dict[str, list[Path]] = {}
    for file in files:
        runs.setdefault(f"{file.parent}/{split_file_name(file)[1]}", []).append(file)
    roles = [{split_file_name(file)[0] for file in run} for run in runs.values()]
    are_runs = len(runs) > 1 and all(found >= {"observation", "action"} for found in roles)
    return [runs[name] for name in sorted(runs, key=natural_key)] if are_runs else []


def _open_folder(folder: Path, reading: Reading) -> Source:
    if (folder / "data" / HDF5_FILE).is_file():  # Early Minari releases have no metadata file.
        return read_hdf5(folder / "data" / HDF5_FILE, reading)
    kinds = data_files(folder)
    everything = [file for kind in kinds for file in kind]
    failures: list[tuple[bool, UsnError]] = []
    packed = [path for path in _entries(folder) if path.name.endswith(".zarr.zip")]
    for files in filter(None, [*kinds, everything * (len(kinds) > 1), _subfolders(folder), packed]):
        may_be_notes = _suffix(files[0]) in (*_JSON, ".txt")
        try:
            source = _open_several(files, reading)
            assign_roles(list(source.fields), reading, source.hints)
        except UsnError as error:
            if not (
                may_be_notes
                or isinstance(error, NoRoles | NoRows)
                or (failures and files == everything)
            ):
                raise
            failures.append((may_be_notes and len(files) < 3, error))
        else:
            source.notes += skipped_files(folder, files)
            return source
    if failures:
        raise min(failures, key=lambda failure: failure[0])[1]
    raise UsnError("it is a folder with no files of a kind that usn reads. Name the file.")


def _subfolders(folder: Path) -> list[Path]:
    """RLlib writes a folder for each batch, and people one for each episode."""
    folders = [path for path in _entries(folder) if path.is_dir() and not path.is_symlink()]
    return [path for path in folders if is_zarr(path) or any(map(is_data, path.rglob("*")))]


def is_data(path: Path) -> bool:
    return any(_suffix(path) in suffixes for suffixes in _KINDS)
