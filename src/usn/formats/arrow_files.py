"""Parquet and Arrow files. A copy keeps their schema, metadata and compression."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from usn.formats.arrow_columns import (
    arrow_columns,
    holds_numbers,
    parquet_columns,
    table_source,
    to_numpy,
)
from usn.formats.base import Format
from usn.formats.copy import Copy
from usn.formats.edit import Edit
from usn.formats.files import start_of
from usn.formats.source import Source
from usn.formats.spelling import respell

Change = Callable[[pa.Table], pa.Table]

_CODEC_NAMES = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}


class Arrow(Format):
    @classmethod
    def matches(cls, path: Path) -> bool:
        return start_of(path).startswith((b"PAR1", b"ARROW1", b"\xff\xff\xff\xff"))

    def read(self) -> Source:
        is_parquet = start_of(self.path).startswith(b"PAR1")
        columns = (parquet_columns if is_parquet else arrow_columns)(
            self.paths, self.reading.budget
        )
        layout = "a Parquet table" if is_parquet else "an Arrow table"
        return table_source(layout, columns, self.reading)

    def write(self, edit: Edit, copy: Copy) -> None:
        rewrite_table(self.path, copy.target(self.path), partial(edited_table, edit=edit))


def rewrite_table(path: Path, target: Path, change: Change, grouped_by: str = "") -> None:
    """With `grouped_by`, each run of a value in that column is a Parquet row group."""
    if (start := start_of(path)).startswith(b"PAR1"):
        _rewrite_parquet(path, target, change, grouped_by)
        return
    is_stream = not start.startswith(b"ARROW1")
    with pa.OSFile(str(path)) as file:
        table = (pa.ipc.open_stream if is_stream else pa.ipc.open_file)(file).read_all()
    # pyarrow does not tell the codec. LZ4 is Feather's default.
    is_packed = path.stat().st_size < table.nbytes
    options = pa.ipc.IpcWriteOptions(compression="lz4" if is_packed else None)
    table = change(table).unify_dictionaries()
    new_writer = pa.ipc.new_stream if is_stream else pa.ipc.new_file
    with new_writer(str(target), table.schema, options=options) as writer:
        writer.write_table(table)


def edited_table(table: pa.Table, edit: Edit) -> pa.Table:
    for title in edit.changes:
        at = _position(table.column_names, title)
        column = _with_actions(table[at].combine_chunks(), table.field(at).name, title, edit)
        table = table.set_column(at, table.field(at), column)
    if not edit.drops:
        return table
    if edit.lengths is None or len(edit.lengths) != len(table):
        return table.filter(edit.kept_of(len(table)))

    parts = list(edit.parts(edit.lengths))
    if mixed := [at for at, part in enumerate(parts) if part.drops and part.kept.any()]:
        columns = [
            _replaced(column, {at: _shortened(column[at].as_py(), name, parts[at]) for at in mixed})
            if pa.types.is_nested(column.type)
            else column
            for name, column in zip(table.column_names, table.columns, strict=True)
        ]
        table = pa.table(columns, schema=table.schema)
    return table.filter([bool(part.kept.any()) or not part.drops for part in parts])


def _rewrite_parquet(path: Path, target: Path, change: Change, grouped_by: str) -> None:
    with pq.ParquetFile(path) as file:
        footer, numbers = file.metadata, range(file.num_row_groups)
        table = change(pa.concat_tables(map(file.read_row_group, numbers)))
    first = footer.row_group(0)
    chunks = [first.column(at) for at in range(first.num_columns)]
    starts = np.arange(0, len(table), max(footer.row_group(n).num_rows for n in numbers))
    if grouped_by in table.column_names:
        starts = np.flatnonzero(
            np.diff(to_numpy(table[grouped_by].combine_chunks()).ravel(), prepend=-1)
        )
    with pq.ParquetWriter(
        target,
        table.schema,
        version=footer.format_version if footer.format_version == "1.0" else "2.6",
        compression=_CODEC_NAMES.get(chunks[0].compression, chunks[0].compression),
        use_deprecated_int96_timestamps=any(chunk.physical_type == "INT96" for chunk in chunks),
        use_compliant_nested_type=False,  # which keeps the names that the lists' items have
        write_page_checksum=True,
    ) as writer:
        for start, stop in pairwise([*starts.tolist(), len(table)]):
            writer.write_table(table[start:stop], stop - start)


def _position(names: list[str], title: str) -> int:
    """Of the column or member that is the field, or its parent."""
    return names.index(max((n for n in names if f"{title}.".startswith(f"{n}.")), key=len))


def _with_actions(column: pa.Array, name: str, title: str, edit: Edit) -> pa.Array:
    if name != title:
        fields, members = list(column.type), column.flatten()
        at = _position([f"{name}.{field.name}" for field in fields], title)
        members[at] = _with_actions(members[at], f"{name}.{fields[at].name}", title, edit)
        return pa.StructArray.from_arrays(members, fields=fields, mask=column.is_null())
    rows, values = edit.changes[title]
    if isinstance(values, np.ndarray) and holds_numbers(column.type) and edit.lengths is None:
        new = pa.array(values.ravel())
        for size in reversed(np.shape(column[rows[0]].as_py())):
            new = pa.FixedSizeListArray.from_arrays(new, size)
        return _with_rows(pa.chunked_array([column]), rows, new.cast(column.type)).combine_chunks()
    cells: dict[int, Any] = {}
    for (row, *steps), value in edit.cells(title):
        cell = cells[row] if row in cells else column[row].as_py()
        if steps:
            cell[steps[0]] = respell(cell[steps[0]], value)
        cells[row] = cell if steps else respell(cell, value)
    return _replaced(pa.chunked_array([column]), cells).combine_chunks()


def _replaced(column: pa.ChunkedArray, cells: dict[int, Any]) -> pa.ChunkedArray:
    return _with_rows(column, np.array(list(cells)), pa.array(list(cells.values()), column.type))


def _with_rows(column: pa.ChunkedArray, rows: np.ndarray, new: pa.Array) -> pa.ChunkedArray:
    positions = np.arange(len(column))
    positions[rows] = len(column) + np.arange(len(rows))
    return pa.chunked_array([*column.chunks, new]).take(positions)


def _shortened(cell: Any, title: str, edit: Edit) -> Any:
    """A record's list of the steps of several episodes, without those of some."""
    if isinstance(cell, dict):
        return {key: _shortened(member, f"{title}.{key}", edit) for key, member in cell.items()}
    if not isinstance(cell, list):
        return cell
    if edit.has_cut_points(title, len(cell)):
        return edit.moved(title, np.array(cell)).tolist()
    return [cell[at] for at in np.flatnonzero(edit.kept_of(len(cell), title))]
