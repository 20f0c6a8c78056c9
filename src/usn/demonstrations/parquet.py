"""The demonstration file: one Parquet table, described in docs/formats.md."""

import json
import os
from math import prod
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from usn.demonstrations.value import Demonstrations
from usn.errors import UsnError
from usn.runtime.files import PathLike, atomic_write

FORMAT_VERSION = 1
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
        pq.write_table(_to_table(demonstrations), target, rows, compression="zstd")


def read_demonstrations(source: PathLike | BinaryIO) -> Demonstrations:
    """Read a file made by `write_demonstrations`, `usn import` or the recording pipeline."""
    name = os.fspath(source) if isinstance(source, str | os.PathLike) else "the file"
    cure = "Convert it with `usn import`."
    try:
        file = pq.ParquetFile(source, pre_buffer=False)
    except FileNotFoundError as error:
        raise UsnError(f"{name} does not exist.") from error
    except (pa.ArrowException, OSError) as error:
        raise UsnError(f"{name} is not a readable Parquet file. {cure}") from error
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
            return _from_file(file, metadata)
        except UsnError as error:
            raise UsnError(f"{name}: {error}") from error
        except (KeyError, TypeError, ValueError, OSError, pa.ArrowException) as error:
            raise UsnError(f"{name} is damaged ({error}). Import or record it again.") from error


def _rows_at_once(shape: tuple[int, ...]) -> int:
    return max(1, VALUES_AT_ONCE // prod(shape))


def _to_table(demonstrations: Demonstrations) -> pa.Table:
    n_rows = len(demonstrations)
    flat = demonstrations.observations.reshape(n_rows, -1)
    rewards = demonstrations.rewards
    columns = {
        "episode": demonstrations.episodes.astype(np.int64),
        "step": demonstrations.steps.astype(np.int64),
        "observation": pa.FixedSizeListArray.from_arrays(flat.ravel(), flat.shape[1]),
        "action": demonstrations.actions.astype(np.int64),
        "reward": pa.nulls(n_rows, pa.float64())
        if rewards is None
        else pa.array(rewards.astype(np.float64), from_pandas=True),
        "terminated": demonstrations.terminated,
        "truncated": demonstrations.truncated,
        "final_observation": _final_observation_column(demonstrations, flat),
    }
    metadata = {
        "format_version": FORMAT_VERSION,
        "observation_space": {"shape": demonstrations.observation_shape, "dtype": flat.dtype.name},
        "action_space": {"n": int(demonstrations.n_actions)},
        "action_names": demonstrations.action_names,
        "environment": demonstrations.environment,
        "provenance": dict(demonstrations.provenance),
        "sequential": demonstrations.sequential,
    }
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
    return observations


def _from_file(file: pq.ParquetFile, metadata: dict[str, Any]) -> Demonstrations:
    shape = tuple(metadata["observation_space"]["shape"])
    table = file.read([name for name in file.schema_arrow.names if name != "observation"])

    def column(name: str) -> np.ndarray:
        return np.array(table[name].to_numpy())

    episodes = column("episode")
    with_final = episodes[table["final_observation"].is_valid().to_numpy()]
    finals = np.array(table["final_observation"].combine_chunks().flatten().to_numpy())
    names = metadata["action_names"]
    return Demonstrations(
        observations=_read_observations(file, shape),
        actions=column("action"),
        episodes=episodes,
        terminated=column("terminated"),
        truncated=column("truncated"),
        n_actions=metadata["action_space"]["n"],
        rewards=None if table["reward"].null_count == len(table) else column("reward"),
        final_observations=dict(zip(with_final.tolist(), finals.reshape(-1, *shape), strict=True)),
        action_names=None if names is None else tuple(names),
        environment=metadata["environment"],
        provenance=metadata["provenance"],
        sequential=metadata["sequential"],
    )
