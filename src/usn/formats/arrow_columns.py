"""Arrow columns as fields, from a table whose rows are either steps or whole episodes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from usn.data.parquet import as_lists
from usn.errors import UsnError
from usn.formats import rllib
from usn.formats.cells import common_width
from usn.formats.interpret.stacked_episodes import are_channels
from usn.formats.limits import SizeBudget, check_rows
from usn.formats.names import find_roles
from usn.formats.source import (
    PICKLE_CURE,
    BadCell,
    Loader,
    NoRows,
    Reading,
    Source,
    count_from_zero,
    locate,
)

ColumnLoader = Callable[[], pa.Array]


def arrow_columns(files: Sequence[Path], budget: SizeBudget) -> dict[str, ColumnLoader]:
    SizeBudget().spend(files[0].name, sum(file.stat().st_size for file in files))
    tables = []
    for file in files:
        with pa.OSFile(str(file)) as stream:
            is_stream = stream.read(6) != b"ARROW1"
            stream.seek(0)
            reader = pa.ipc.open_stream(stream) if is_stream else pa.ipc.open_file(stream)
            numbered = () if is_stream else range(reader.num_record_batches)
            batches = []
            # Arrow declares no total, so a compressed file is counted as it is unpacked.
            for batch in reader if is_stream else map(reader.get_batch, numbered):
                budget.spend(file.name, batch.nbytes)
                batches.append(batch)
            tables.append(pa.Table.from_batches(batches, reader.schema))
    check_rows(sum(map(len, tables)))
    return flatten_structs(tables[0].schema, cache(partial(concatenate, tables)))


def table_source(
    layout: str,
    fields: Mapping[str, Loader],
    reading: Reading,
    place: Callable[[int], str] = count_from_zero,
) -> Source:
    """Offer a table's columns as fields, with one row per step."""
    roles = find_roles(list(fields), reading)
    columns = {name: partial(_load_arrow, field) for name, field in fields.items()}
    flat = Source(layout, {n: partial(_load, c) for n, c in fields.items()}, place=place)
    if "action" not in roles or "observation" not in roles:
        return flat
    if not len(actions := columns[roles["action"][0]]()):
        raise NoRows
    observations = columns[roles["observation"][0]]()
    rllib.refuse_compressed(roles["observation"][0], observations)
    is_one_action = reading.action_shape and len(reading.action_shape) == _depth(actions.type)
    if is_one_action or not _rows_are_episodes(actions, observations):
        return flat

    lengths = pc.list_value_length(actions).fill_null(0).to_numpy()
    for role, names in roles.items():
        found = _lengths(columns[names[0]]())
        if found is None or role in ("final_observation", "episode_length") or len(lengths) == 1:
            continue
        # Totals could agree by chance while every later step is out of line.
        surplus = int(role == "observation" and np.median(found - lengths) == 1)
        if (odd := np.flatnonzero(found != lengths + surplus)).size:
            raise UsnError(
                f"{place(int(odd[0]))} has {found[odd[0]]} values of '{names[0]}' for "
                f"{lengths[odd[0]]} actions. Correct or remove that episode."
            )

    def place_of_step(row: int) -> str:
        record, step = locate(lengths, row)
        return f"{place(record)}, step {step}"

    return Source(
        f"{layout} with a list of steps in each record",
        {name: partial(_load_steps, column) for name, column in columns.items()},
        place=place_of_step,
        episode_lengths=lengths,
    )


def to_numpy(column: pa.Array) -> np.ndarray:
    """Nested lists become axes; null becomes NaN among numbers and None among strings."""
    kind = column.type
    if isinstance(column, pa.ExtensionArray):
        values = to_numpy(column.storage)
        return values.reshape(len(values), *getattr(kind, "shape", values.shape[1:]))
    if pa.types.is_dictionary(kind):
        return to_numpy(column.dictionary_decode())
    if pa.types.is_null(kind):
        return np.full(len(column), np.nan)
    if _is_list(kind):
        return _stack_lists(column)
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        raise BadCell(0, f"holds raw bytes, such as a pickle or an encoded image. {PICKLE_CURE}")
    if pa.types.is_decimal(kind) or (pa.types.is_boolean(kind) and column.null_count):
        column = column.cast(pa.float64())
    elif pa.types.is_duration(kind):
        column = column.cast(pa.duration("ns")).cast(pa.int64())
    elif pa.types.is_temporal(kind):
        column = column.cast(pa.string())
    elif pa.types.is_nested(kind):
        raise BadCell(0, "holds records, not numbers. Save each part as a column of its own.")
    return column.to_numpy(zero_copy_only=False)


def is_filled(column: pa.Array) -> bool:
    """Whether none of its lists, at any depth, is null or empty."""
    return (own := _lengths(column)) is None or (bool(own.all()) and is_filled(column.flatten()))


def holds_numbers(kind: pa.DataType) -> bool:
    leaf = _leaf(kind)
    return pa.types.is_integer(leaf) or pa.types.is_floating(leaf) or pa.types.is_boolean(leaf)


def _stack_lists(column: pa.Array) -> np.ndarray:
    widths = pc.list_value_length(column).fill_null(0).to_numpy()
    present = np.flatnonzero(widths)
    if not present.size:
        return np.full(len(column), np.nan)
    width = 1
    try:
        width = common_width(widths[present])
        items = to_numpy(column.flatten())
    except BadCell as error:
        raise BadCell(present[error.row // width], error.problem) from None
    stacked = items.reshape(len(present), width, *items.shape[1:])
    if len(present) == len(column):
        return stacked
    blank = None if stacked.dtype == object else np.nan
    padded = np.full((len(column), *stacked.shape[1:]), blank)
    padded[present] = stacked
    return padded


def _load(field: Loader) -> np.ndarray:
    return values if isinstance(values := field(), np.ndarray) else to_numpy(values)


def _load_arrow(field: Loader) -> pa.Array:
    return as_lists(values) if isinstance(values := field(), np.ndarray) else values


def _load_steps(column: ColumnLoader) -> np.ndarray:
    values = column()
    return to_numpy(values.flatten() if _is_list(values.type) else values)


def _is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _leaf(kind: pa.DataType) -> pa.DataType:
    return _leaf(kind.value_type) if _is_list(kind) else kind


def _depth(kind: pa.DataType) -> int:
    return 1 + _depth(kind.value_type) if _is_list(kind) else 0


def _lengths(column: pa.Array) -> np.ndarray | None:
    return pc.list_value_length(column).fill_null(0).to_numpy() if _is_list(column.type) else None


def _rows_are_episodes(actions: pa.Array, observations: pa.Array) -> bool:
    """A list of actions is an episode's, unless it is one step's one-hot or one-item vector."""
    n_actions, n_observations = _lengths(actions), _lengths(observations)
    if n_actions is None or n_observations is None:
        return False
    if not np.isin(n_observations - n_actions, (0, 1)).any():
        return len(n_actions) == 1
    if _is_list(observations.type.value_type):
        is_image = _depth(observations.type) == 3 and _leaf(observations.type) == pa.uint8()
        return not (is_image and are_channels(len(actions), n_actions.max()))
    return bool(len(n_actions) == 1 or len(np.unique(n_actions[n_actions > 0])) > 1)


def concatenate(tables: Sequence[pa.Table], name: str) -> pa.Array:
    parts = [table.select([name]) for table in tables]
    return pa.concat_tables(parts, promote_options="permissive")[name].combine_chunks()


def flatten_structs(schema: pa.Schema, load: Callable[[str], pa.Array]) -> dict[str, ColumnLoader]:
    """Loaders by name, with a struct's members as 'parent.member'."""

    def leaves(field: pa.Field, *parents: str) -> Iterator[tuple[str, ...]]:
        if pa.types.is_struct(field.type):
            for member in field.type:
                yield from leaves(member, *parents, field.name)
        else:
            yield (*parents, field.name)

    def load_leaf(top: str, *members: str) -> pa.Array:
        return pc.struct_field(load(top), list(members)) if members else load(top)

    return {".".join(path): partial(load_leaf, *path) for field in schema for path in leaves(field)}
