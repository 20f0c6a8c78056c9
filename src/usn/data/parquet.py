"""The demonstration file: one Parquet table, described in docs/formats.md."""

import json
import os
from math import prod
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from usn.data.value import Demonstrations
from usn.errors import UsnError
from usn.runtime.files import PathLike, atomic_write
from usn.spaces import ActionSpace, ObservationSpace

FORMAT_VERSION = 2
METADATA_KEY = b"usn"
# Parquet spends several bytes on each pixel in flight, so frames pass through it in small groups.
VALUES_AT_ONCE = 2**22


def write_demonstrations(demonstrations: Demonstrations, target: PathLike | BinaryIO) -> None:
    """Write to an open binary file, or atomically to a path."""
    if isinstance(target, str | os.PathLike):
        with atomic_write(target) as file:
            write_demonstrations(demonstrations, file)
    else:
        rows = _rows_at_once(demonstrations.observation_shape)
        table = _to_table(demonstrations)
        pq.write_table(table, target, rows, compression="zstd", write_page_checksum=True)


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


def _rows_at_once(shape: tuple[int, ...]) -> int:
    return max(1, VALUES_AT_ONCE // prod(shape))


def as_lists(rows: np.ndarray) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])


def _to_table(demonstrations: Demonstrations) -> pa.Table:
    n_rows = len(demonstrations)
    flat = demonstrations.observations.reshape(n_rows, -1)
    actions, rewards = demonstrations.actions, demonstrations.rewards
    columns = {
        "episode": demonstrations.episodes.astype(np.int64),
        "step": demonstrations.steps.astype(np.int64),
        "observation": as_lists(flat),
        "action": as_lists(actions) if demonstrations.is_continuous else actions.astype(np.int64),
        "reward": pa.nulls(n_rows, pa.float64())
        if rewards is None
        else pa.array(rewards.astype(np.float64), from_pandas=True),
        "terminated": demonstrations.terminated,
        "truncated": demonstrations.truncated,
        "final_observation": _final_observation_column(demonstrations, flat),
    }
    if demonstrations.source_rows is not None:
        columns["source_row"] = demonstrations.source_rows.astype(np.int64)
    if demonstrations.source_episodes is not None:
        ids = pa.array(demonstrations.source_episodes)
        columns["source_episode"] = ids.take(demonstrations.episodes)
    if demonstrations.timestamps is not None:
        columns["timestamp"] = demonstrations.timestamps.astype(np.float64)
    metadata = {
        "format_version": FORMAT_VERSION,
        "observation_shape": demonstrations.observation_shape,
        "observation_space": demonstrations.observation_space.to_json(),
        "action_space": demonstrations.action_space.to_json(),
        "action_names": demonstrations.action_names,
        "environment": demonstrations.environment,
        "provenance": dict(demonstrations.provenance),
        "sequential": demonstrations.sequential,
    }
    claims = {"fps": demonstrations.fps, "contradictions": demonstrations.contradictions}
    metadata |= {key: value for key, value in claims.items() if value}
    return pa.table(columns, metadata={METADATA_KEY: json.dumps(metadata)})


def _final_observation_column(demonstrations: Demonstrations, flat: np.ndarray) -> pa.Array:
    episodes = sorted(demonstrations.final_observations)
    present = np.zeros(len(flat), dtype=bool)
    present[demonstrations.last_rows[episodes]] = True
    values = np.array([demonstrations.final_observations[e] for e in episodes], dtype=flat.dtype)
    offsets = np.concatenate([[0], np.cumsum(present) * flat.shape[1]])
    return pa.LargeListArray.from_arrays(offsets, values.ravel(), mask=pa.array(~present))


def _read_observations(file: pq.ParquetFile, shape: tuple[int, ...]) -> np.ndarray:
    kind = file.schema_arrow.field("observation").type.value_type.to_pandas_dtype()
    observations, filled = np.empty((file.metadata.num_rows, *shape), kind), 0
    for batch in file.iter_batches(_rows_at_once(shape), columns=["observation"]):
        values = batch["observation"].flatten().to_numpy()
        observations[filled : filled + len(batch)] = values.reshape(len(batch), *shape)
        filled += len(batch)
    if filled != len(observations):
        raise ValueError(f"it holds {filled} of its {len(observations)} observations")
    return observations


def _from_file(file: pq.ParquetFile, metadata: dict[str, Any]) -> Demonstrations:
    shape = tuple(metadata["observation_shape"])
    table = file.read([name for name in file.schema_arrow.names if name != "observation"])

    def column(name: str) -> np.ndarray:
        if pa.types.is_fixed_size_list(table[name].type):
            values = table[name].combine_chunks().flatten().to_numpy()
            return np.array(values).reshape(len(table), -1)
        return np.array(table[name].to_numpy())

    episodes = column("episode")
    with_final = episodes[table["final_observation"].is_valid().to_numpy()]
    finals = np.array(table["final_observation"].combine_chunks().flatten().to_numpy())
    names, observed = metadata["action_names"], metadata["observation_space"]
    action_space = ActionSpace.from_json(metadata["action_space"])
    first_rows = np.flatnonzero(np.diff(episodes, prepend=-1))
    has = table.column_names.__contains__
    return Demonstrations(
        observations=_read_observations(file, shape),
        actions=column("action"),
        episodes=episodes,
        terminated=column("terminated"),
        truncated=column("truncated"),
        n_actions=action_space.n,
        rewards=None if table["reward"].null_count == len(table) else column("reward"),
        final_observations=dict(zip(with_final.tolist(), finals.reshape(-1, *shape), strict=True)),
        action_names=None if names is None else tuple(names),
        environment=metadata["environment"],
        provenance=metadata["provenance"],
        sequential=metadata["sequential"],
        observation_space=observed and ObservationSpace.from_json(observed),
        action_space=action_space,
        source_rows=column("source_row") if has("source_row") else None,
        source_episodes=column("source_episode")[first_rows] if has("source_episode") else None,
        timestamps=column("timestamp") if has("timestamp") else None,
        fps=metadata.get("fps"),
        contradictions=tuple(metadata.get("contradictions", ())),
    )
