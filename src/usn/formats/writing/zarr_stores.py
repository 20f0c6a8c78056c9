"""Zarr stores. A copy is changed in place, so that chunks, codecs and attributes stay."""

import json
import zipfile
from dataclasses import replace
from math import prod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from usn.errors import UsnError
from usn.formats.storage import Zarr
from usn.formats.writing.edit import Edit, Unwritable
from usn.formats.writing.spelling import with_actions
from usn.formats.zarr_stores import ENDS, open_array

BYTES_AT_ONCE = 2**27


def write_zarr(stored: Zarr, edit: Edit, target: Path) -> None:
    if stored.path.is_dir():
        _edit_store(stored, edit, target)
        return
    with TemporaryDirectory(dir=target.parent) as unpacked, zipfile.ZipFile(stored.path) as archive:
        archive.extractall(unpacked)
        _edit_store(stored, edit, Path(unpacked, stored.root))
        compression = max(member.compress_type for member in archive.infolist())
        with zipfile.ZipFile(target, "w", compression) as copy:
            for file in filter(Path.is_file, sorted(Path(unpacked).rglob("*"))):
                copy.write(file, file.relative_to(unpacked))


def _edit_store(stored: Zarr, edit: Edit, folder: Path) -> None:
    import zarr

    by_row, shapes = replace(edit, lengths=None), {}
    # Older readers fill a missing chunk with whatever was in memory.
    with zarr.config.set({"array.write_empty_chunks": True}):
        for title, node in stored.nodes.items():
            if not (shape := stored.described[node]["shape"]):
                continue
            is_marks = node == ENDS and edit.lengths is not None and edit.drops
            kept = np.ones(0, bool) if is_marks else by_row.kept_of(shape[0], title)
            if kept.all() and not is_marks and title not in edit.changes:
                continue
            try:
                array = open_array(folder, node, stored.described[node], "r+")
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
