"""Choosing the reader for a file, by its first bytes, or for a folder, by what it holds."""

import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd

from usn.errors import UsnError
from usn.formats.arrow_tables import read_arrow, read_parquet, table_source
from usn.formats.delimited import read_delimited
from usn.formats.hdf5 import read_hdf5
from usn.formats.json_records import read_json
from usn.formats.memory import read_arrays, read_frame, record_columns
from usn.formats.minari import HDF5_FILE, find_minari_data, read_minari
from usn.formats.names import RoleMapping, assign_roles
from usn.formats.numpy_files import read_npy, read_npy_folder, read_npz
from usn.formats.source import PICKLE_CURE, Source, count, join_episodes, quote

_JSON_START = re.compile(rb"(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*\"")
_PICKLE_START = re.compile(rb"\x80[\x02-\x05]")
_COMPRESSED_START = (b"\x1f\x8b", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")
_ARROW_START = (b"ARROW1", b"\xff\xff\xff\xff")


def open_any(given: Any, mapping: RoleMapping) -> Source:
    if isinstance(given, pd.DataFrame):
        return read_frame(given, mapping)
    if isinstance(given, Mapping):
        return read_arrays(given, mapping)
    if isinstance(given, Path):
        return open_source(given, mapping)
    if isinstance(given[0], Mapping):
        return table_source("a list of records", record_columns(given), mapping)
    names = [part.name if isinstance(part, Path) else f"table {n}" for n, part in enumerate(given)]
    sources = [open_any(part, mapping) for part in given]
    lengths = [len(s.fields[assign_roles(list(s.fields), mapping)["action"][0]]()) for s in sources]
    starts = np.cumsum(lengths) - lengths

    def load(name: str) -> np.ndarray:
        return join_episodes(name, [source.fields[name]() for source in sources])

    def place(row: int) -> str:
        at = int(np.searchsorted(starts, row, "right")) - 1
        return f"{sources[at].place(row - starts[at])} of {names[at]}"

    return Source(
        sources[0].layout,
        {name: partial(load, name) for name in sources[0].fields},
        place=place,
        files=list(zip(names, lengths, strict=True)),
    )


def open_source(path: Path, mapping: RoleMapping) -> Source:
    if minari_data := find_minari_data(path):
        return read_minari(minari_data, mapping)
    if path.is_dir():
        return _open_folder(path, mapping)
    with path.open("rb") as file:
        start = file.read(1024)
    if start.startswith(b"PAR1"):
        return read_parquet([path], mapping)
    if start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return read_npz(path)
    if start.startswith(b"\x93NUMPY"):
        return read_npy(path)
    if start.startswith(_ARROW_START):
        return read_arrow([path], mapping)
    if h5py.is_hdf5(path):
        return read_hdf5(path, mapping)
    if _PICKLE_START.match(start) or path.suffix.lower() in (".pkl", ".pickle"):
        raise UsnError(f"it is a pickle. {PICKLE_CURE}")
    if start.startswith(_COMPRESSED_START):
        raise UsnError("it is compressed. Unpack it and import what it holds.")
    if _JSON_START.match(start) or path.suffix.lower() in (".json", ".jsonl", ".ndjson"):
        return read_json([path], mapping)
    if start and path.suffix.lower() in (".npz", ".npy", ".parquet", ".h5", ".hdf5"):
        raise UsnError(f"it does not start as a {path.suffix} file does. Copy or save it again.")
    return read_delimited(path)


def _open_folder(folder: Path, mapping: RoleMapping) -> Source:
    if (folder / "data" / HDF5_FILE).is_file():  # Early Minari releases have no metadata file.
        return read_hdf5(folder / "data" / HDF5_FILE, mapping)
    if files := _files(folder, ".npy"):
        return read_npy_folder(files)
    # JSON is last because the other kinds of folder keep their metadata in it.
    for suffixes, read in [
        ((".arrow",), read_arrow),
        ((".parquet",), read_parquet),
        ((".json", ".jsonl"), read_json),
    ]:
        if files := _files(folder, *suffixes):
            source = read(files, mapping)
            names = quote([file.name for file in files], most=4)
            source.notes.append(f"Read {count(len(files), 'file')}, in this order: {names}.")
            return source
    raise UsnError(
        "it is a folder, but neither a Minari dataset nor one of .npy, .arrow, .parquet or "
        ".json files. Name the file to import."
    )


def _files(folder: Path, *suffixes: str) -> list[Path]:
    """In counting order, so that part 10 follows part 9."""
    # Hugging Face's `datasets` leaves the results of `map` beside the data, as cache files.
    files = [
        file
        for file in folder.iterdir()
        if file.suffix.lower() in suffixes and not file.name.startswith((".", "cache-"))
    ]
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), file.name))
