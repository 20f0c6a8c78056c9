"""A verdict as tables: of rows, of faults, of their fixes and of episodes."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import DTypeLike

from usn.audit.faults import Fault
from usn.demonstrations.value import Demonstrations

FAULT_COLUMNS = {
    **{"id": "int64", "kind": "string"},
    **dict.fromkeys(["episode", "start", "stop", "channel", "size"], "Int64"),
    **{"score": "float64", "applied": "bool", "message": "string"},
}


def source_episodes(demonstrations: Demonstrations) -> np.ndarray:
    """The user's own id for each episode, or else its number."""
    ids = demonstrations.source_episodes
    return np.arange(demonstrations.n_episodes) if ids is None else ids


def row_table(
    demonstrations: Demonstrations, suggested: np.ndarray, suspicion: np.ndarray
) -> pd.DataFrame:
    labels, rows = demonstrations.actions.astype(suggested.dtype), demonstrations.source_rows
    cells = list if demonstrations.is_continuous else np.asarray
    return pd.DataFrame(
        {
            "episode": demonstrations.episodes,
            "step": demonstrations.steps,
            "action": cells(labels),
            "suggested_action": cells(suggested),
            "suspicion": suspicion,
            "flagged": (suggested != labels).reshape(len(labels), -1).any(axis=1),
            "source_row": np.arange(len(labels)) if rows is None else rows,
            "source_episode": source_episodes(demonstrations)[demonstrations.episodes],
        }
    )


def fault_table(demonstrations: Demonstrations, faults: Sequence[Fault]) -> pd.DataFrame:
    episodes, ids = demonstrations.episodes, source_episodes(demonstrations)
    first_rows, last_rows = demonstrations.first_rows, demonstrations.last_rows

    def locate(span: tuple[int, int] | None) -> tuple[tuple[int | None, ...], str]:
        if span is None:
            return (None, None, None), "whole file"
        episode = episodes[span[0]]
        start, stop = (row - first_rows[episode] for row in span)
        steps = f", step {start}" if stop == start + 1 else f", steps {start}-{stop - 1}"
        is_whole = start == 0 and span[1] > last_rows[episode]
        return (episode, start, stop), f"episode {ids[episode]}{'' if is_whole else steps}"

    def record(number: int, fault: Fault) -> tuple[object, ...]:
        place, words = locate(fault.span)
        evidence = fault.channel, fault.size, round(fault.score, 4)
        return number, fault.kind, *place, *evidence, fault.is_applied, f"{words}: {fault.message}"

    records = [record(number, fault) for number, fault in enumerate(faults)]
    types = FAULT_COLUMNS | ({"size": "Float64"} if demonstrations.is_continuous else {})
    return pd.DataFrame(records, columns=list(types)).astype(types)


def fix_table(demonstrations: Demonstrations, faults: Sequence[Fault]) -> pd.DataFrame:
    """A row for each new label, or for each new value of a channel."""

    def joined(part: str, kind: DTypeLike = np.int64) -> np.ndarray:
        parts = [getattr(fault, part) for fault in faults if len(fault.rows)]
        return np.concatenate([np.empty(0, kind), *parts], dtype=kind)

    rows = joined("rows")
    columns = {
        "id": np.repeat(np.arange(len(faults)), [len(fault.rows) for fault in faults]),
        "episode": demonstrations.episodes[rows].astype(np.int64),
        "step": demonstrations.steps[rows],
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
            "score": scores.round(4),
            "kinds": kinds.to_numpy(),
        }
    )
