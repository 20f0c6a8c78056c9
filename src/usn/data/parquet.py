"""The demonstration file: one Parquet table, described in docs/formats.md."""

import json
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from usn.data.annotations import Annotations
from usn.data.value import Demonstrations
from usn.errors import UsnError
from usn.runtime.blocks import row_blocks, rows_at_once, with_progress
from usn.runtime.files import PathLike, atomic_write
from usn.spaces import ActionSpace, ObservationSpace
from usn.spaces.actions import NO_LABEL
from usn.spaces.comparing import are_blank

FORMAT_VERSION = 3
# A file with no blanks and no annotators needs nothing newer, and so earlier releases read it.
PLAIN_VERSION = 2
METADATA_KEY = b"usn"


def write_demonstrations(demonstrations: Demonstrations, target: PathLike | BinaryIO) -> None:
    """Write to an open binary file, or atomically to a path."""
    if isinstance(target, str | os.PathLike):
        with atomic_write(target) as file:
            write_demonstrations(demonstrations, file)
        return
    demonstrations = demonstrations.without_missing()
    # Parquet spends several bytes on each value in flight, so rows pass through it in small groups.
    schema = next(_tables(demonstrations, [slice(0, 1)])).schema
    schema = schema.with_metadata({METADATA_KEY: json.dumps(_metadata(demonstrations))})
    tables = _tables(demonstrations, row_blocks(demonstrations.observations.shape))
    with pq.ParquetWriter(target, schema, compression="zstd", write_page_checksum=True) as writer:
        for table in with_progress("Writing steps", tables, len(demonstrations)):
            writer.write_table(table, len(table))


def read_demonstrations(source: PathLike | BinaryIO) -> Demonstrations:
    """Read a file made by `write_demonstrations`, `usn import` or the recording pipeline."""
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "the file"
    cure = "Convert it with `usn import`."
    try:
        file = pq.ParquetFile(source, pre_buffer=False, page_checksum_verification=True)
    except FileNotFoundError as error:
        raise UsnError(f"{name} does not exist.") from error
    except (pa.ArrowException, OSError, ValueError) as error:
        raise UsnError(
            f"{name} is not a readable Parquet file. If it is damaged, import or record it "
            f"again. Is it in another format? {cure}"
        ) from error
    with file:
        stored = (file.schema_arrow.metadata or {}).get(METADATA_KEY)
        if stored is None:
            raise UsnError(f"{name} is a Parquet file without usn's metadata. {cure}")
        try:
            metadata = json.loads(stored)
            if metadata["format_version"] > FORMAT_VERSION:
                raise UsnError(
                    f"it has format version {metadata['format_version']}, and this release "
                    f"reads up to {FORMAT_VERSION}. Upgrade usn."
                )
            return _from_file(file, _upgraded(metadata))
        except UsnError as error:
            raise UsnError(f"{name}: {error}") from error
        except (KeyError, TypeError, ValueError, OSError, pa.ArrowException) as error:
            raise UsnError(f"{name} is damaged ({error}). Import or record it again.") from error


def is_demonstration_file(path: PathLike) -> bool:
    try:
        return Path(path).is_file() and METADATA_KEY in (pq.read_schema(path).metadata or {})
    except (pa.ArrowException, OSError):
        return False


def _upgraded(metadata: dict[str, Any]) -> dict[str, Any]:
    """Version 1 knew only the observations' shape and the count of actions."""
    if metadata["format_version"] > 1:
        return metadata
    return metadata | {
        "observation_shape": metadata["observation_space"]["shape"],
        "observation_space": None,
        "action_space": ActionSpace.of_size(metadata["action_space"]["n"]).to_json(),
    }


def as_labels(labels: np.ndarray) -> pa.Array:
    """With null for each blank."""
    return as_lists(labels, are_blank(labels))


def as_lists(rows: np.ndarray, is_null: np.ndarray | None = None) -> pa.Array:
    """A list for each axis after the first."""
    column = pa.array(rows.ravel(), mask=None if is_null is None else is_null.ravel())
    for size in reversed(rows.shape[1:]):
        column = pa.FixedSizeListArray.from_arrays(column, size)
    return column


def _tables(demonstrations: Demonstrations, blocks: list[slice]) -> Iterator[pa.Table]:
    own, has_final = demonstrations, np.zeros(len(demonstrations), bool)
    has_final[own.last_rows[list(own.final_observations)]] = True
    ids = None if own.source_episodes is None else pa.array(own.source_episodes)
    for rows in blocks:
        episodes, actions = own.episodes[rows].astype(np.int64), own.actions[rows]
        flat = own.observations[rows].reshape(len(episodes), -1)
        finals = [own.final_observations[episode] for episode in episodes[has_final[rows]]]
        columns = {
            "episode": episodes,
            "step": own.steps_at(rows).astype(np.int64),
            "observation": as_lists(flat),
            "action": as_labels(actions if own.is_continuous else actions.astype(np.int64)),
            "reward": pa.nulls(len(episodes), pa.float64())
            if own.rewards is None
            else pa.array(own.rewards[rows].astype(np.float64), from_pandas=True),
            "terminated": own.terminated[rows],
            "truncated": own.truncated[rows],
            "final_observation": pa.LargeListArray.from_arrays(
                np.append(0, np.cumsum(has_final[rows]) * flat.shape[1]),
                np.array(finals, flat.dtype).ravel(),
                mask=pa.array(~has_final[rows]),
            ),
        }
        if own.source_rows is not None:
            columns["source_row"] = own.source_rows[rows].astype(np.int64)
        if ids is not None:
            columns["source_episode"] = ids.take(episodes)
        if own.timestamps is not None:
            columns["timestamp"] = own.timestamps[rows].astype(np.float64)
        if own.annotations is not None:
            columns["annotations"] = as_labels(own.annotations.labels[rows].astype(np.int16))
        if own.demonstrators is not None:
            columns["demonstrator"] = pa.array(own.demonstrators[rows].astype(str))
        yield pa.table(columns)


def _metadata(demonstrations: Demonstrations) -> dict[str, Any]:
    annotators = demonstrations.annotations and demonstrations.annotations.annotators
    is_plain = not (annotators or demonstrations.has_blanks)
    metadata = {
        "format_version": PLAIN_VERSION if is_plain else FORMAT_VERSION,
        "observation_shape": demonstrations.observation_shape,
        "observation_space": demonstrations.observation_space.to_json(),
        "action_space": demonstrations.action_space.to_json(),
        "action_names": demonstrations.action_names,
        "environment": demonstrations.environment,
        "provenance": dict(demonstrations.provenance),
        "sequential": demonstrations.sequential,
    }
    claims: dict[str, Any] = {
        "fps": demonstrations.fps,
        "contradictions": demonstrations.contradictions,
    }
    claims["annotators"] = annotators
    return metadata | {key: value for key, value in claims.items() if value}


def _batches(file: pq.ParquetFile, name: str, shape: tuple[int, ...]) -> Iterator[pa.Array]:
    batches = (own[name] for own in file.iter_batches(rows_at_once(shape), columns=[name]))
    return with_progress(f"Reading {name}", batches, file.metadata.num_rows)


def _column(
    file: pq.ParquetFile, name: str, shape: tuple[int, ...] = (), blank: float | None = None
) -> np.ndarray:
    """`shape` is that of a row. Lists are read in blocks, straight into their place."""

    def numbers(column: pa.Array) -> np.ndarray:
        return (column.fill_null(blank) if blank and column.null_count else column).to_numpy(False)

    kind = file.schema_arrow.field(name).type
    if not pa.types.is_nested(kind):
        return np.concatenate(list(map(numbers, _batches(file, name, ()))))
    values, filled = (
        np.empty((file.metadata.num_rows, *shape), kind.value_type.to_pandas_dtype()),
        0,
    )
    for batch in _batches(file, name, shape):
        values[filled : filled + len(batch)] = numbers(batch.flatten()).reshape(len(batch), *shape)
        filled += len(batch)
    if filled != len(values):
        raise ValueError(f"it holds {filled} of its {len(values)} {name}s")
    return values


def _from_file(file: pq.ParquetFile, metadata: dict[str, Any]) -> Demonstrations:
    shape, column = tuple(metadata["observation_shape"]), partial(_column, file)
    episodes, has = column("episode"), file.schema_arrow.names.__contains__
    first_rows = np.flatnonzero(np.diff(episodes, prepend=-1))
    ids = column("source_episode")[first_rows] if has("source_episode") else None
    rewards = file.read(["reward"])["reward"]
    rewards = None if rewards.null_count == len(rewards) else np.array(rewards.to_numpy())
    finals = pa.chunked_array(_batches(file, "final_observation", shape))
    with_final = episodes[finals.is_valid().to_numpy()]
    finals = np.array(finals.drop_null().combine_chunks().flatten().to_numpy())
    names, observed = metadata["action_names"], metadata["observation_space"]
    action_space = ActionSpace.from_json(metadata["action_space"])
    blank, annotations = np.nan if action_space.is_continuous else NO_LABEL, None
    if annotators := tuple(metadata.get("annotators", ())):
        annotations = Annotations(annotators, column("annotations", (len(annotators),), NO_LABEL))
    return Demonstrations(
        observations=column("observation", shape),
        actions=column("action", (action_space.n,), blank),
        has_blanks=metadata["format_version"] > PLAIN_VERSION,
        annotations=annotations,
        demonstrators=column("demonstrator") if has("demonstrator") else None,
        episodes=episodes,
        terminated=column("terminated"),
        truncated=column("truncated"),
        n_actions=action_space.n,
        rewards=rewards,
        final_observations=dict(zip(with_final.tolist(), finals.reshape(-1, *shape), strict=True)),
        action_names=None if names is None else tuple(names),
        environment=metadata["environment"],
        provenance=metadata["provenance"],
        sequential=metadata["sequential"],
        observation_space=observed and ObservationSpace.from_json(observed),
        action_space=action_space,
        source_rows=column("source_row") if has("source_row") else None,
        source_episodes=ids,
        timestamps=column("timestamp") if has("timestamp") else None,
        fps=metadata.get("fps"),
        contradictions=tuple(metadata.get("contradictions", ())),
    )
