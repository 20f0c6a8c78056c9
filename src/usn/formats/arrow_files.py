"""Parquet and Arrow files. A copy keeps their schema, metadata and compression."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from usn.data.parquet import as_lists
from usn.formats.arrow_columns import arrow_columns, holds_numbers, table_source, to_numpy
from usn.formats.base import Format
from usn.formats.copy import Copy
from usn.formats.edit import Cells, Edit
from usn.formats.files import start_of
from usn.formats.parquet_files import ParquetFiles
from usn.formats.source import Source
from usn.formats.spelling import respell
from usn.runtime.blocks import rows_at_once, with_progress

Change = Callable[[pa.Table], pa.Table]

_CODEC_NAMES = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}
LARGEST_ROW_GROUP = 2**20  # One is held in memory while it is written.


class Arrow(Format):
    adds_fields = True

    @classmethod
    def matches(cls, path: Path) -> bool:
        return start_of(path).startswith((b"PAR1", b"ARROW1", b"\xff\xff\xff\xff"))

    def read(self) -> Source:
        if start_of(self.path).startswith(b"PAR1"):
            fields = ParquetFiles(self.paths, self.reading.budget).fields()
            return table_source("a Parquet table", fields, self.reading)
        columns = arrow_columns(self.paths, self.reading.budget)
        return table_source("an Arrow table", columns, self.reading)

    def write(self, edit: Edit, copy: Copy) -> None:
        path, target = self.path, copy.target(self.path)
        types = {title: _type_for(cells) for title, cells in edit.changes.items()}
        is_flat_parquet = edit.lengths is None and start_of(path).startswith(b"PAR1")

        def change(table: pa.Table, edit: Edit) -> pa.Table:
            return edited_table(_with_room(table, types, self.source.added), edit)

        if is_flat_parquet and pq.read_metadata(path).num_rows == len(edit.kept):
            rewrite_rows(path, target, lambda table, rows: change(table, edit.part(rows)))
        else:
            rewrite_table(path, target, partial(change, edit=edit))


def _type_for(cells: Cells) -> pa.DataType:
    value = next(Cells(cells.rows[:1], cells.values[:1]).items())[1]
    return pa.array([respell(None, value)]).type


def _with_room(table: pa.Table, types: dict[str, pa.DataType], added: str) -> pa.Table:
    """A field that is to be added, or that holds only nulls, gets the type of its new values."""
    for title, kind in types.items():
        if title == added:
            table = table.append_column(title, pa.nulls(len(table), kind))
        elif title in table.column_names and pa.types.is_null(table[title].type):
            at = table.column_names.index(title)
            table = table.set_column(at, title, pa.nulls(len(table), kind))
    return table


def rewrite_rows(
    path: Path, target: Path, change: Callable[[pa.Table, slice], pa.Table], grouped_by: str = ""
) -> None:
    """As `rewrite_table`, of a Parquet file in blocks. `change` is told which rows it has."""

    def changed(tables: Iterable[pa.Table], start: int = 0) -> Iterator[pa.Table]:
        for table in tables:
            yield change(table, slice(start, start := start + len(table)))

    with pq.ParquetFile(path, pre_buffer=False) as file:
        tables = with_progress(f"Writing {path.name}", _blocks(file), file.metadata.num_rows)
        _write_parquet(changed(tables), target, file.metadata, grouped_by)


def rewrite_table(path: Path, target: Path, change: Change, grouped_by: str = "") -> None:
    """With `grouped_by`, each run of a value in that column is a Parquet row group."""
    if (start := start_of(path)).startswith(b"PAR1"):
        with pq.ParquetFile(path, pre_buffer=False) as file:
            table = change(pa.concat_tables(_blocks(file)))
            _write_parquet([table], target, file.metadata, grouped_by)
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


def _blocks(file: pq.ParquetFile) -> Iterator[pa.Table]:
    """Group by group, since Arrow cannot read a nested dictionary across two."""
    groups = list(map(file.metadata.row_group, range(file.num_row_groups)))
    n_bytes = sum(group.total_byte_size for group in groups)
    size = rows_at_once([max(len(file.schema), n_bytes // (4 * max(file.metadata.num_rows, 1)))])
    batches, n_rows, schema = list[pa.RecordBatch](), 0, file.schema_arrow
    for number in range(len(groups)):
        for batch in file.iter_batches(size, row_groups=[number], use_threads=False):
            if n_rows >= size:
                yield pa.Table.from_batches(batches, schema)
                batches, n_rows = [], 0
            batches.append(batch)
            n_rows += len(batch)
    yield pa.Table.from_batches(batches, schema)


def _write_parquet(
    tables: Iterable[pa.Table], target: Path, footer: pq.FileMetaData, grouped_by: str
) -> None:
    groups = list(map(footer.row_group, range(footer.num_row_groups)))
    chunks = [groups[0].column(at) for at in range(groups[0].num_columns)]
    size = min(max(1, *(group.num_rows for group in groups)), LARGEST_ROW_GROUP)
    first = next(tables := iter(tables))
    waiting = first[:0]
    with pq.ParquetWriter(
        target,
        first.schema,
        version=footer.format_version if footer.format_version == "1.0" else "2.6",
        compression=_CODEC_NAMES.get(chunks[0].compression, chunks[0].compression),
        use_deprecated_int96_timestamps=any(chunk.physical_type == "INT96" for chunk in chunks),
        use_compliant_nested_type=False,  # which keeps the names that the lists' items have
        write_page_checksum=True,
    ) as writer:
        for table in chain([first], tables):
            waiting = pa.concat_tables([waiting, table])
            starts = np.arange(0, len(waiting), size)
            if grouped_by in waiting.column_names:
                numbers = to_numpy(waiting[grouped_by].combine_chunks()).ravel()
                starts = np.flatnonzero(np.diff(numbers, prepend=-1))
            for start, stop in pairwise(starts.tolist()):
                writer.write_table(waiting[start:stop], stop - start)
            waiting = waiting[
                starts.max(initial=0) :
            ]  # The next table may continue its last group.
        if len(waiting):
            writer.write_table(waiting, len(waiting))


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
        shape = np.shape(_example(column, values.shape[1]))
        new = as_lists(values.reshape(len(rows), *shape))
        return with_rows(pa.chunked_array([column]), rows, new.cast(column.type)).combine_chunks()
    cells: dict[int, Any] = {}
    blank = _example(column, np.size(values[0])) if edit.lengths is None else None
    for (row, *steps), value in edit.cells(title):
        cell = cells[row] if row in cells else column[row].as_py()
        if steps:
            cell[steps[0]] = respell(cell[steps[0]], value)
        cells[row] = cell if steps else respell(blank if cell is None else cell, value)
    return _replaced(pa.chunked_array([column]), cells).combine_chunks()


def _example(column: pa.Array, width: int) -> Any:
    """A cell that shows how the column holds an action of so many numbers."""
    if column.null_count < len(column):
        return column.drop_null()[0].as_py()
    if pa.types.is_nested(column.type):
        return [None] * width
    return "" if pa.types.is_string(column.type) or pa.types.is_large_string(column.type) else None


def _replaced(column: pa.ChunkedArray, cells: dict[int, Any]) -> pa.ChunkedArray:
    return with_rows(column, np.array(list(cells)), pa.array(list(cells.values()), column.type))


def with_rows(column: pa.ChunkedArray, rows: np.ndarray, new: pa.Array) -> pa.ChunkedArray:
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
