"""RLlib's recordings: JSON batches of one agent or several, and Parquet tables of steps."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from usn.errors import UsnError
from usn.formats.cells import written_ids
from usn.formats.source import PICKLE_CURE, Column, Reading, Source, quote

EPISODE = "eps_id"
BATCHES = "policy_batches"
# RLlib compresses a column by pickling it into an LZ4 frame; this is that frame's start in base64.
_PICKLE_START = "BCJNG"


def refuse_compressed(name: str, column: pa.Array) -> None:
    is_text = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
    if is_text and len(column) and str(column[0]).startswith(_PICKLE_START):
        raise UsnError(
            f"'{name}' is a compressed pickle. Have RLlib write it with "
            f"output_compress_columns=[]. {PICKLE_CURE}"
        )


def by_policy(record: dict[str, Any], reading: Reading) -> Iterator[tuple[str, dict[str, Any]]]:
    """A multi-agent batch as a record for each policy, or for the one that --map names."""
    batches = record.get(BATCHES)
    if not isinstance(batches, dict) or not all(isinstance(b, dict) for b in batches.values()):
        yield "", record
        return
    mapped = [name for names in reading.mapping.values() for name in names]
    mapped = [name for name in mapped if name.startswith(f"{BATCHES}.")]
    for policy, batch in batches.items():
        prefix = f"{BATCHES}.{policy}."
        if not mapped or any(name.startswith(prefix) for name in mapped):
            yield policy, {prefix * (prefix + key in mapped) + key: v for key, v in batch.items()}


def describe_policies(policies: list[str]) -> list[str]:
    if len(policies) < 2:
        return []
    return [
        f"Read the steps of the policies {quote(policies)} together. "
        f"For one alone, give --map action={BATCHES}.{policies[0]}.actions."
    ]


def adapt(source: Source) -> None:
    """The agents of one episode share its id, and each has a trajectory of its own."""
    fields = source.fields
    if list(fields) == ["item"]:
        raise UsnError(
            "it holds RLlib's episodes, packed with msgpack. Have RLlib write a row for each step, "
            "with output_write_episodes=False and output_compress_columns=[]."
        )
    agent = next((name for name in ("agent_index", "agent_id") if name in fields), None)
    if EPISODE not in fields or agent is None:
        return
    load_ids = fields[EPISODE]
    agents = pd.Series(written_ids(fields[agent]()))
    # The first agent keeps the plain id, as it has in a file where it is alone.
    is_other = (agents.notna() & ~agents.isin([0, "0"])).to_numpy()

    @cache
    def trajectories() -> Column:
        ids = written_ids(load_ids())
        if len(ids) != len(agents):
            return ids
        return np.where(is_other, ids.astype(str) + "/" + agents.to_numpy(str), ids.astype(str))

    if is_other.any():
        fields[EPISODE] = trajectories
        source.notes.append(f"Each agent's steps are an episode, named '{EPISODE}/{agent}'.")
