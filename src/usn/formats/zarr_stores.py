"""Zarr stores, such as Diffusion Policy's: `data/*` by step, and `meta/episode_ends`.

An array's codecs are checked before the library opens it, since one of them is pickle.
"""

import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, Literal

import numpy as np

from usn.errors import UsnError
from usn.formats.clock import rate_among
from usn.formats.limits import SizeBudget
from usn.formats.names import Roles, find_roles, unused
from usn.formats.robot_states import Header, choose_states
from usn.formats.source import PICKLE_CURE, Loader, Reading, Source, count, quote
from usn.formats.storage import Zarr

ENDS = "meta/episode_ends"
_GROUP_FILES = (".zgroup", "zarr.json")
_DESCRIPTIONS = (".zarray", ".zattrs", "zarr.json")
_PLAIN_CODECS = {
    *("blosc", "bz2", "gzip", "lz4", "lzma", "zlib", "zstd", "bytes", "sharding_indexed"),
    *("adler32", "crc32", "crc32c", "fletcher32", "delta", "shuffle", "transpose"),
}


def is_zarr(path: Path) -> bool:
    if path.is_dir():
        return any((path / name).is_file() for name in _GROUP_FILES)
    return path.suffix.lower() == ".zip" and zipfile.is_zipfile(path) and _root(path) is not None


def read_zarr(path: Path, reading: Reading) -> Source:
    root = "" if path.is_dir() else _root(path) or ""
    described, attributes = {}, dict[str, Any]()
    for file, text in _description_files(path):
        node = file.parent.as_posix().removeprefix(root).strip("/.")
        if not isinstance(description := json.loads(text), dict):
            raise ValueError(f"{file} is not a JSON object")
        if file.name != ".zattrs" and "shape" in description:
            described[node] = description
        elif node in ("", "meta", "data"):
            attributes |= description.get("attributes", description)
    titles = {node.removeprefix("data/"): node for node in sorted(described)}
    stored = Zarr(path, root, titles, described)
    fields: dict[str, Loader] = {
        title: partial(_load, stored, node, reading.budget)
        for title, node in titles.items()
        if node != ENDS
    }
    source = Source("a Zarr store", fields, fps=rate_among(attributes), storage=stored)
    headers = {title: _header(described[titles[title]]) for title in fields}
    roles = find_roles(list(fields), reading)
    if "action" in roles and "observation" not in reading.mapping:
        source.hints, source.notes = _hints(roles, headers)
    if "action" in roles and ENDS in described:
        n_rows = (headers[roles["action"][0]].shape or (1,))[0]
        source.episode_lengths = _lengths(_load(stored, ENDS, reading.budget), n_rows)
        source.episode_names = np.arange(len(source.episode_lengths))
        source.layout, source.has_whole_episodes = "Diffusion Policy's Zarr store", True
    return source


def open_array(store: Any, path: str, description: dict[str, Any], mode: str = "r") -> Any:
    """Only an array of numbers whose codecs merely compress or check them."""
    import zarr

    odd = [name for name in _codecs(description) if name not in _PLAIN_CODECS]
    if "pickle" in str(odd) or "O" in str(description.get("dtype")):
        raise UsnError(f"'{path}' is an array of objects. {PICKLE_CURE}")
    if odd:
        raise UsnError(
            f"'{path}' is packed with {quote(odd)}, which usn does not unpack. "
            "Save it with Blosc or Zstandard."
        )
    version: Literal[2, 3] = 3 if "codecs" in description else 2
    return zarr.open_array(store, path=path, mode=mode, zarr_format=version)


def _hints(roles: Roles, headers: dict[str, Header]) -> tuple[Roles, list[str]]:
    """A real robot's store has no 'state', but an array for each of its sensors."""
    n_rows = headers[roles["action"][0]].shape[:1]
    spare = [name for name in unused(list(headers), roles) if headers[name].shape[:1] == n_rows]
    states, notes = choose_states(roles.get("observation", spare), headers)
    return {"observation": states}, notes


def _lengths(ends: np.ndarray, n_rows: int) -> np.ndarray:
    lengths = np.diff(ends.ravel().astype(np.int64), prepend=0)
    if (lengths < 0).any() or lengths.sum() != n_rows:
        raise UsnError(
            f"'{ENDS}' must rise to the {count(n_rows, 'action')}, but it "
            f"{'falls' if (lengths < 0).any() else f'ends at {lengths.sum():,}'}. Correct it."
        )
    return lengths


def _load(stored: Zarr, node: str, budget: SizeBudget) -> np.ndarray:
    from zarr.storage import LocalStore, ZipStore

    kind = LocalStore if stored.path.is_dir() else ZipStore
    with closing(kind(stored.path, read_only=True)) as store:
        array = open_array(store, f"{stored.root}/{node}".lstrip("/"), stored.described[node])
        budget.spend_on_array(node, array.shape, array.dtype)
        SizeBudget().spend(node, np.prod(array.chunks, dtype=object) * array.dtype.itemsize)
        return np.asarray(array[...])


def _header(description: dict[str, Any]) -> Header:
    kind = np.dtype(object)
    with suppress(TypeError):
        kind = np.dtype(str(description.get("dtype", description.get("data_type"))))
    return Header(tuple(description["shape"]), kind)


def _codecs(description: dict[str, Any]) -> Iterator[str]:
    listed = [description.get("compressor")]
    for key in ("filters", "codecs", "index_codecs"):
        listed += description.get(key) or []
    for codec in filter(None, listed):
        if not isinstance(codec, dict):
            yield str(codec)
            continue
        yield from (str(codec[key]) for key in ("id", "name") if key in codec)
        yield from _codecs(codec.get("configuration") or {})


def _root(archive_path: Path) -> str | None:
    """The folder in a zip file that is the store."""
    with zipfile.ZipFile(archive_path) as archive:
        groups = [p for p in map(PurePosixPath, archive.namelist()) if p.name in _GROUP_FILES]
    return "/".join(min((group.parts for group in groups), key=len)[:-1]) if groups else None


def _description_files(path: Path) -> Iterator[tuple[PurePosixPath, bytes]]:
    if path.is_file():
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                if (name := PurePosixPath(member.filename)).name in _DESCRIPTIONS:
                    SizeBudget().spend_on_text(member.file_size)
                    yield name, archive.read(member)
        return
    for folder, subfolders, names in os.walk(path):
        if not set(names) & set(_GROUP_FILES):
            subfolders.clear()  # They hold chunks.
        for file in (Path(folder, name) for name in names if name in _DESCRIPTIONS):
            yield PurePosixPath(file.relative_to(path).as_posix()), file.read_bytes()
