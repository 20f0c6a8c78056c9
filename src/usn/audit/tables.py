"""A verdict as tables: of rows, of faults, of their fixes and of episodes."""

from collections.abc import Sequence
from functools import cache
from hashlib import sha256

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import DTypeLike

from usn.audit.faults import Fault
from usn.data.value import Demonstrations
from usn.repair.audit_folder import FAULT_COLUMNS, FIRST_ID, N_IDS
from usn.repair.episodes import EpisodeIds, source_episodes


def row_table(
    recorded: Demonstrations, suggested: np.ndarray, suspicion: np.ndarray, rows: slice
) -> pa.Table:
    """Of some rows, since the whole of a large recording's would not fit in memory."""
    labels, episodes = recorded.actions[rows].astype(suggested.dtype), recorded.episodes[rows]
    places = np.arange(*rows.indices(len(recorded)))

    def cells(actions: np.ndarray) -> pa.Array:
        flat, offsets = pa.array(actions.ravel()), np.arange(len(actions) + 1) * actions[0].size
        return pa.ListArray.from_arrays(offsets, flat) if recorded.is_continuous else flat

    return pa.table(
        {
            "episode": episodes,
            "step": places - recorded.first_rows[episodes],
            "action": cells(labels),
            "suggested_action": cells(suggested[rows]),
            "suspicion": suspicion[rows].astype(np.float64),
            "flagged": (suggested[rows] != labels).reshape(len(labels), -1).any(axis=1),
            "source_row": places if recorded.source_rows is None else recorded.source_rows[rows],
            "source_episode": source_episodes(recorded)[episodes],
        }
    )


def fault_ids(demonstrations: Demonstrations, faults: Sequence[Fault]) -> list[int]:
    """Digests of what each fault is and of the steps that have it, so that no other has its id."""
    first_rows, last_rows = demonstrations.first_rows, demonstrations.last_rows
    own_ids, ids = source_episodes(demonstrations), dict[int, None]()

    @cache
    def steps_of(episode: int | None) -> bytes:
        rows = (
            slice(None) if episode is None else slice(first_rows[episode], last_rows[episode] + 1)
        )
        digest = sha256(b"" if episode is None else str(own_ids[episode]).encode())
        for column in (demonstrations.observations[rows], demonstrations.actions[rows]):
            digest.update(np.ascontiguousarray(column, "<i8" if column.ndim == 1 else None).data)
        return digest.digest()

    for fault in faults:
        episode = fault.span and int(demonstrations.episodes[fault.span[0]])
        first = 0 if episode is None else int(first_rows[episode])
        # A continuous estimate differs a little from seed to seed, and is still the same fault.
        fix = (
            []
            if demonstrations.is_continuous
            else [(fault.rows - first).tolist(), fault.actions.tolist()]
        )
        size = int(fault.size) if fault.kind in ("lag", "swapped") and fault.size else None
        place = (
            [int(row) - first for row in fault.span]
            if fault.span
            else fault.message * (not len(fault.rows))
        )
        channel = None if fault.channel is None else int(fault.channel)
        digest = sha256(steps_of(episode) + repr([fault.kind, place, channel, size, fix]).encode())
        while (number := FIRST_ID + int(digest.hexdigest(), 16) % N_IDS) in ids:
            digest.update(b"again")
        ids[number] = None
    return list(ids)


def fault_table(demonstrations: Demonstrations, faults: Sequence[Fault]) -> pd.DataFrame:
    episodes, names = demonstrations.episodes, EpisodeIds(demonstrations)
    first_rows, last_rows = demonstrations.first_rows, demonstrations.last_rows

    def locate(span: tuple[int, int] | None) -> tuple[tuple[int | None, ...], str]:
        if span is None:
            return (None, None, None), "whole file"
        episode = episodes[span[0]]
        start, stop = (row - first_rows[episode] for row in span)
        steps = f", step {start}" if stop == start + 1 else f", steps {start}-{stop - 1}"
        is_whole = start == 0 and span[1] > last_rows[episode]
        return (episode, start, stop), f"episode {names.name(episode)}{'' if is_whole else steps}"

    def record(number: int, fault: Fault) -> tuple[object, ...]:
        place, words = locate(fault.span)
        size = None if fault.size is None else float(f"{fault.size:.4g}")
        evidence = fault.channel, size, round(fault.score, 4)
        return (
            number,
            fault.kind,
            None,
            *place,
            *evidence,
            fault.is_applied,
            f"{words}: {fault.message}",
            fault.objection,
        )

    records = list(map(record, fault_ids(demonstrations, faults), faults))
    return typed_faults(pd.DataFrame(records, columns=list(FAULT_COLUMNS)), demonstrations)


def typed_faults(faults: pd.DataFrame, demonstrations: Demonstrations) -> pd.DataFrame:
    """With the user's own id for each fault's episode."""
    faults = faults.astype(FAULT_COLUMNS)
    if not demonstrations.is_continuous and not (faults["size"] % 1).any():
        faults = faults.astype({"size": "Int64"})
    ids = pd.array(source_episodes(demonstrations))
    return faults.assign(
        source_episode=ids.take(faults["episode"].fillna(-1).to_numpy(int), allow_fill=True)
    )


def fix_table(
    demonstrations: Demonstrations, faults: Sequence[Fault], ids: pd.Series
) -> pd.DataFrame:
    """A row for each new label, or for each new value of a channel, in the order of the fixes."""
    # One that is offered for the whole file was worked out with the others in place.
    order = np.argsort([not (own.span or own.is_asked_for) for own in faults], kind="stable")
    faults, ids = [faults[at] for at in order], ids.iloc[order]

    def joined(part: str, kind: DTypeLike = np.int64) -> np.ndarray:
        parts = [getattr(fault, part) for fault in faults if len(fault.rows)]
        return np.concatenate([np.empty(0, kind), *parts], dtype=kind)

    rows = joined("rows")
    columns = {
        "id": np.repeat(ids.to_numpy(np.int64), [len(fault.rows) for fault in faults]),
        "episode": demonstrations.episodes[rows].astype(np.int64),
        "step": rows - demonstrations.first_rows[demonstrations.episodes[rows]],
    }
    if demonstrations.is_continuous:
        columns["channel"] = joined("channels")
        columns["action"] = joined("actions", demonstrations.actions.dtype)
    else:
        columns["action"] = joined("actions")
    return pd.DataFrame(columns, copy=False)


def episode_table(
    demonstrations: Demonstrations, scores: np.ndarray, faults: pd.DataFrame
) -> pd.DataFrame:
    episodes = np.arange(demonstrations.n_episodes)
    found = faults[["episode", "kind"]].drop_duplicates().sort_values("kind")
    kinds = found.groupby("episode")["kind"].agg(" ".join).reindex(episodes, fill_value="")
    return pd.DataFrame(
        {
            "episode": episodes,
            "source_episode": source_episodes(demonstrations),
            "score": scores.round(6),
            "kinds": kinds.to_numpy(),
        }
    )
