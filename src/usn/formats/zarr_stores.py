"""Zarr stores, such as Diffusion Policy's: `data/*` by step, and `meta/episode_ends`.

An array's codecs are checked before the library opens it, since one of them is pickle.
"""

import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from math import prod
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any, Literal

import numpy as np

from usn.errors import UsnError
from usn.formats.base import Format
from usn.formats.copy import Copy
from usn.formats.edit import Edit, Unwritable
from usn.formats.files import zip_members
from usn.formats.interpret.clock import rate_among
from usn.formats.interpret.robot_states import Header, choose_states
from usn.formats.limits import SizeBudget
from usn.formats.names import Roles, find_roles, unused
from usn.formats.source import PICKLE_CURE, Loader, Source, count, quote
from usn.formats.spelling import with_actions
from usn.formats.unsupported import UMI

ENDS = "meta/episode_ends"
BYTES_AT_ONCE = 2**27
_GROUP_FILES = (".zgroup", "zarr.json")
_DESCRIPTIONS = (".zarray", ".zattrs", "zarr.json")
_PLAIN_CODECS = {
    *("blosc", "bz2", "gzip", "lz4", "lzma", "zlib", "zstd", "bytes", "sharding_indexed"),
    *("adler32", "crc32", "crc32c", "fletcher32", "delta", "shuffle", "transpose"),
}


class Zarr(Format):
    """A folder or a zip file. A copy is changed in place, so that chunks and codecs stay.

    Attributes:
        root: the folder within a zip file that is the store.
        nodes: by field, its array's path in the store.
        described: by path, each array's metadata.
    """

    @classmethod
    def matches(cls, path: Path) -> bool:
        if path.is_dir():
            return any((path / name).is_file() for name in _GROUP_FILES)
        return path.suffix.lower() == ".zip" and _root(path) is not None

    def read(self) -> Source:
        path, reading = self.path, self.reading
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
        self.root, self.nodes, self.described = root, titles, described
        fields: dict[str, Loader] = {
            title: partial(self._load, node) for title, node in titles.items() if node != ENDS
        }
        source = Source("a Zarr store", fields, fps=rate_among(attributes))
        headers = {title: _header(described[titles[title]]) for title in fields}
        roles = find_roles(list(fields), reading)
        if "action" not in roles and "robot0_eef_pos" in fields:
            raise UsnError(UMI)
        if "action" in roles and "observation" not in reading.mapping:
            source.hints, source.notes = _hints(roles, headers)
        if "action" in roles and ENDS in described:
            n_rows = (headers[roles["action"][0]].shape or (1,))[0]
            source.episode_lengths = _lengths(self._load(ENDS), n_rows)
            source.episode_names = np.arange(len(source.episode_lengths))
            source.layout, source.has_whole_episodes = "Diffusion Policy's Zarr store", True
        return source

    def files_by_row(self, title: str, n_rows: int) -> np.ndarray:
        return np.full(
            n_rows, self.path / self.nodes[title] if self.path.is_dir() else self.path, object
        )

    def write(self, edit: Edit, copy: Copy) -> None:
        videos = self.path.with_name("videos")
        if edit.drops and (videos / "0").is_dir() and not copy.holds(videos):
            raise Unwritable(
                f"the videos in {videos} follow its rows. Audit the folder that holds both."
            )
        if self.path.is_dir():
            self._edit_store(edit, copy.clone(self.path))
            return
        target = copy.target(self.path)
        with (
            TemporaryDirectory(dir=target.parent) as unpacked,
            zipfile.ZipFile(self.path) as archive,
        ):
            archive.extractall(unpacked)
            self._edit_store(edit, Path(unpacked, self.root))
            compression = max(member.compress_type for member in archive.infolist())
            with zipfile.ZipFile(target, "w", compression) as packed:
                for file in filter(Path.is_file, sorted(Path(unpacked).rglob("*"))):
                    packed.write(file, file.relative_to(unpacked))

    def _load(self, node: str) -> np.ndarray:
        from zarr.storage import LocalStore, ZipStore

        kind = LocalStore if self.path.is_dir() else ZipStore
        with closing(kind(self.path, read_only=True)) as store:
            array = open_array(store, f"{self.root}/{node}".lstrip("/"), self.described[node])
            self.reading.budget.spend_on_array(node, array.shape, array.dtype)
            SizeBudget().spend(node, np.prod(array.chunks, dtype=object) * array.dtype.itemsize)
            return np.asarray(array[...])

    def _edit_store(self, edit: Edit, folder: Path) -> None:
        import zarr

        by_row, shapes = replace(edit, lengths=None), {}
        # Older readers fill a missing chunk with whatever was in memory.
        with zarr.config.set({"array.write_empty_chunks": True}):
            for title, node in self.nodes.items():
                if not (shape := self.described[node]["shape"]):
                    continue
                is_marks = node == ENDS and edit.lengths is not None and edit.drops
                kept = np.ones(0, bool) if is_marks else by_row.kept_of(shape[0], title)
                if kept.all() and not is_marks and title not in edit.changes:
                    continue
                try:
                    array = open_array(folder, node, self.described[node], "r+")
                except UsnError as error:
                    raise Unwritable(str(error)) from error
                if title in edit.changes:
                    array[...] = with_actions(np.array(array[...]), by_row.cells(title))
                if is_marks:
                    ends = np.unique(np.append(0, np.cumsum(edit.kept))[array[...]])
                    array.resize((np.count_nonzero(ends), *shape[1:]))
                    array[...] = ends[ends > 0].reshape(array.shape)
                elif not kept.all():
                    _keep_rows(array, kept)
                shapes[node] = list(array.shape)
        if edit.drops:
            _update_consolidated(folder, shapes)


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
    groups = [p for p in map(PurePosixPath, zip_members(archive_path)) if p.name in _GROUP_FILES]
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


def _keep_rows(array: Any, kept: np.ndarray) -> None:
    """In blocks, since the images may not fit in memory. Rows only move towards the start."""
    row_bytes = max(1, prod(array.shape[1:]) * array.dtype.itemsize)
    block, written = max(1, BYTES_AT_ONCE // row_bytes), int(kept.argmin())
    for start in range(written, len(kept), block):
        rows = array[start : start + block][kept[start : start + block]]
        array[written : written + len(rows)] = rows
        written += len(rows)
    array.resize((written, *array.shape[1:]))


def _update_consolidated(folder: Path, shapes: dict[str, list[int]]) -> None:
    """A store may list all its arrays in one file, which readers then believe."""
    for path, suffix in [(folder / ".zmetadata", "/.zarray"), (folder / "zarr.json", "")]:
        root = json.loads(path.read_bytes()) if path.is_file() else {}
        if listed := (root.get("consolidated_metadata") or root).get("metadata"):
            for node, shape in shapes.items():
                listed.get(node + suffix, {})["shape"] = shape
            path.write_text(json.dumps(root, indent=2), encoding="utf-8")
