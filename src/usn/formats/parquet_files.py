"""Parquet files end to end, as one table whose columns are read when they are asked for."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import cache, partial
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from usn.errors import UsnError
from usn.formats.arrow_columns import (
    ColumnLoader,
    concatenate,
    flatten_structs,
    holds_numbers,
    is_filled,
    to_numpy,
)
from usn.formats.limits import SizeBudget, check_rows
from usn.formats.source import BadCell, Loader, quote, reporting
from usn.runtime.blocks import rows_at_once, with_progress


class ParquetFiles:
    """`names` are what errors call the files, if their reader does not name them itself."""

    def __init__(
        self, paths: Sequence[Path], budget: SizeBudget, names: Mapping[Path, str] | None = None
    ) -> None:
        self.names, self._budget, self._spent = names or {}, budget, set[str]()
        # No footer is kept: with a row group for each episode, they take as much as a column.
        self.lengths, self._sizes = dict[Path, int](), Counter[str]()
        for path in paths:
            with self._open(path) as file:
                if file.metadata.num_rows:
                    self.lengths[path] = file.metadata.num_rows
                    self._sizes.update(_unpacked_sizes(file.metadata))
        self.n_rows = sum(self.lengths.values())
        check_rows(self.n_rows)
        self.paths = list(self.lengths or paths[:1])
        self.schema = pq.read_schema(self.paths[0]) if paths else pa.schema([])

    def spend(self, keys: Sequence[str]) -> int:
        """Count these columns against the limit, once. Returns the bytes that they will take."""
        sizes = {
            key: sum(n for leaf, n in self._sizes.items() if f"{leaf}.".startswith(f"{key}."))
            for key in keys
        }
        for key in [key for key in keys if key not in self._spent]:
            self._budget.spend(key, sizes[key])
            self._spent.add(key)
        return sum(sizes.values())

    def columns(self) -> dict[str, ColumnLoader]:
        return flatten_structs(self.schema, cache(self.column))

    def column(self, key: str) -> pa.Array:
        self.spend([key])
        return concatenate([self._read(path, key) for path in self.paths], key)

    def fields(self) -> dict[str, Loader]:
        """As `columns`, but in NumPy where `numbers` can give them so."""

        def load(key: str) -> np.ndarray | pa.Array:
            return found[key] if (found := self.numbers([key])) else self.column(key)

        fields: dict[str, Loader] = {**self.columns()}
        for field in filter(lambda field: holds_numbers(field.type), self.schema):
            # Lists are looked at before they are used. Single numbers are soon joined with others.
            own = partial(load, field.name)
            fields[field.name] = cache(own) if pa.types.is_nested(field.type) else own
        return fields

    def numbers(self, keys: Sequence[str]) -> dict[str, np.ndarray]:
        """Those of the columns whose every row has numbers of one shape and type.

        They go straight into their arrays. Read whole, Arrow would take several times their size.
        """
        keys = [key for key in keys if holds_numbers(self.schema.field(key).type)]
        size = rows_at_once([self.spend(keys) // (4 * max(self.n_rows, 1))])
        batches = chain.from_iterable(self._batches(p, keys, size) for p in self.paths if keys)
        found, start = dict[str, np.ndarray](), 0
        for batch in with_progress(f"Reading {quote(keys, 2)}", batches, self.n_rows):
            pieces = {key: _regular(batch[key]) for key in (found if start else keys)}
            for key, own in pieces.items():
                if own is not None and not start:
                    found[key] = np.empty((self.n_rows, *own.shape[1:]), own.dtype)
                if own is not None and _form(own) == _form(found[key]):
                    found[key][start : start + len(batch)] = own
                else:
                    found.pop(key, None)
            start += len(batch)
            if not found:
                break
        return found if start == self.n_rows else {}

    def _batches(self, path: Path, keys: Sequence[str], size: int) -> Iterator[pa.RecordBatch]:
        with self._open(path, keys) as file:
            yield from file.iter_batches(size, columns=keys, use_threads=False)

    def _read(self, path: Path, key: str) -> pa.Table:
        with self._open(path, [key]) as file:
            return file.read([key])

    @contextmanager
    def _open(self, path: Path, keys: Sequence[str] = ()) -> Iterator[pq.ParquetFile]:
        with (
            reporting(self.names[path]) if self.names else nullcontext(),
            pq.ParquetFile(path, pre_buffer=False, page_checksum_verification=True) as file,
        ):
            stored = file.schema_arrow.names
            if absent := [key for key in keys if key not in stored]:
                raise UsnError(f"it lacks {quote(absent)}. Correct or remove that file.")
            yield file


def _form(values: np.ndarray) -> tuple[np.dtype, tuple[int, ...]]:
    return values.dtype, values.shape[1:]


def _regular(column: pa.Array) -> np.ndarray | None:
    with suppress(BadCell):
        return to_numpy(column) if holds_numbers(column.type) and is_filled(column) else None
    return None


def _unpacked_sizes(footer: pq.FileMetaData) -> Counter[str]:
    """The bytes that each innermost column will take in memory, going by the file's footer."""
    sizes, groups = Counter[str](), list(map(footer.row_group, range(footer.num_row_groups)))
    for leaf in range(footer.num_columns):
        column = footer.schema.column(leaf)
        item_size = 4 if column.physical_type in ("FLOAT", "INT32") else 8
        if column.converted_type == "UINT_8":
            item_size = 1
        chunks = (group.column(leaf) for group in groups)
        sizes[column.path] += sum(
            max(own.num_values * item_size, own.total_uncompressed_size) for own in chunks
        )
    return sizes
