"""Recordings that are already in Python: a DataFrame, a dict of arrays, or a list of records."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.types import is_object_dtype

from usn.data.parquet import as_lists
from usn.errors import UsnError
from usn.formats.arrow_columns import table_source, to_numpy
from usn.formats.arrow_files import edited_table
from usn.formats.base import Format
from usn.formats.edit import Edit
from usn.formats.names import find_roles
from usn.formats.source import Loader, Reading, Source, count_from_zero, quote


class InMemory(Format):
    def __init__(self, given: Any, reading: Reading) -> None:
        super().__init__(Path(), reading)
        self.given = given

    def read(self) -> Source:
        if isinstance(self.given, pd.DataFrame):
            return read_frame(self.given, self.reading)
        return (read_records if isinstance(self.given, list) else read_arrays)(
            self.given, self.reading
        )


def edited_frame(frame: pd.DataFrame, edit: Edit) -> pd.DataFrame:
    """A new DataFrame with the edit, given the one that `read_frame` read."""
    return edited_table(pa.Table.from_pandas(frame), edit).to_pandas()


def read_frame(frame: pd.DataFrame, reading: Reading) -> Source:
    """A DataFrame's columns as fields. The index counts as columns if it has names."""
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    named = [(name, frame.index.get_level_values(name)) for name in levels]
    columns = dict(_leaves([*frame.items(), *named]))
    if frame.columns.has_duplicates:
        repeated = [str(title) for title in frame.columns[frame.columns.duplicated()]]
        raise UsnError(f"more than one column is titled {quote(repeated)}. Rename all but one.")
    source = table_source("a DataFrame", _as_arrow(columns), reading)
    source.categories = {
        name: tuple(map(str, values.dtype.categories))
        for name, values in columns.items()
        if isinstance(getattr(values, "dtype", None), pd.CategoricalDtype)
    }
    return source


def read_arrays(arrays: Mapping[Any, Any], reading: Reading, layout: str = "a dict") -> Source:
    columns = dict(_leaves(arrays.items()))
    actions = [columns[name] for name in find_roles(list(columns), reading).get("action", [])]
    if not actions or not _is_array(actions[0]):
        return table_source(layout, _as_arrow(columns), reading)
    for name, values in list(columns.items()):
        # Beside one array of actions, a tuple of arrays is a batch of a Tuple space.
        if isinstance(values, tuple) and all(
            _is_array(v) and np.shape(v)[:1] == np.shape(actions[0])[:1] for v in values
        ):
            columns |= _leaves(enumerate(columns.pop(name)), f"{name}.")
    fields: dict[str, Loader] = {name: partial(_load, values) for name, values in columns.items()}
    return Source(f"{layout} of arrays", fields)


def read_records(
    records: Sequence[Mapping[Any, Any]],
    reading: Reading,
    layout: str = "a list of records",
    place: Callable[[int], str] = count_from_zero,
) -> Source:
    """Each record holds one step or one run of steps."""
    return table_source(layout, _as_arrow(dict(_leaves(_by_key(records).items()))), reading, place)


def _as_arrow(columns: Mapping[str, Any]) -> dict[str, Any]:
    return {name: cache(partial(_to_arrow, values)) for name, values in columns.items()}


def _leaves(items: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each column, with the members of nested dicts as 'parent.member'."""
    for key, values in items:
        name = prefix + (".".join(filter(None, map(str, key))) if type(key) is tuple else str(key))
        members = _members(values)
        yield from [(name, values)] if members is None else _leaves(members.items(), f"{name}.")


def _members(values: Any) -> Any:
    """By key, the columns inside a dict, a list of dicts or a list of those; else None."""
    if isinstance(values, Mapping | pd.DataFrame):
        return values
    if not _is_sequence(values) or not is_object_dtype(getattr(values, "dtype", object)):
        return None
    first = next((item for item in values if item is not None), None)
    if _members(first) is None:
        return None
    return _by_key([{} if (found := _members(item)) is None else found for item in values])


def _by_key(records: Sequence[Any]) -> dict[Any, list[Any]]:
    keys = dict.fromkeys(key for record in records for key in record)
    return {key: [record.get(key) for record in records] for key in keys}


def _is_sequence(values: Any) -> bool:
    return isinstance(values, list | tuple) or getattr(values, "ndim", 0) > 0


def _is_array(values: Any) -> bool:
    """Of NumPy or a library like it, such as torch."""
    is_pandas = isinstance(values, pd.Series | pd.Index)
    return hasattr(values, "__array__") and not is_pandas and np.asarray(values).dtype != object


def _load(values: Any) -> np.ndarray:
    """Read-only, so that the demonstrations get a copy of the caller's own array."""
    array = np.asarray(values).view() if _is_array(values) else to_numpy(_to_arrow(values))
    array.flags.writeable = False
    return array


def _to_arrow(values: Any) -> pa.Array:
    if _is_array(values):
        return as_lists(np.atleast_1d(values))
    if not _is_sequence(values):
        values = [values]
    elif isinstance(getattr(getattr(values, "dtype", None), "categories", None), pd.IntervalIndex):
        values = values.astype(str)  # The bins of `pd.cut`.
    try:
        column = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        return _from_cells(list(values))
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def _from_cells(cells: list[Any]) -> pa.Array:
    """What Arrow does not take whole: arrays of several axes, tensors, and mixed types."""
    if not all(map(_is_sequence, cells)):
        # The parser of text reads what it can, and names the row that is wrong.
        return pa.array([_as_text(cell) for cell in cells])
    if all(map(_is_array, cells)) and len({np.shape(cell)[1:] for cell in cells}) == 1:
        items = _to_arrow(np.concatenate([np.asarray(cell) for cell in cells]))
    else:
        items = _to_arrow([item for cell in cells for item in cell])
    return pa.LargeListArray.from_arrays(np.cumsum([0, *map(len, cells)]), items)


def _as_text(cell: Any) -> str:
    plain = cell.tolist() if hasattr(cell, "tolist") else cell
    return json.dumps(plain, default=str) if isinstance(plain, list | None) else str(plain)
