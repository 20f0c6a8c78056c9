"""A verdict as tables: of rows, of faults, of their fixes and of episodes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from hashlib import sha256

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import DTypeLike

from usn.audit.faults import Fault
from usn.data.parquet import as_labels
from usn.data.value import Demonstrations
from usn.repair.audit_folder import FAULT_COLUMNS, FIRST_ID, N_IDS
from usn.repair.conversions import STATE, in_table
from usn.repair.episodes import EpisodeIds, source_episodes
from usn.repair.kinds import MISSING
from usn.spaces.comparing import are_blank, by_row


def row_table(
    recorded: Demonstrations,
    suggested: np.ndarray,
    suspicion: np.ndarray,
    probabilities: np.ndarray | None,
    rows: slice,
) -> pa.Table:
    """Of some rows, since the whole of a large recording's would not fit in memory."""
    labels, episodes = recorded.actions[rows].astype(suggested.dtype), recorded.episodes[rows]
    places = np.arange(*rows.indices(len(recorded)))

    def cells(actions: np.ndarray) -> pa.Array:
        flat, offsets = as_labels(actions.ravel()), np.arange(len(actions) + 1) * actions[0].size
        return pa.ListArray.from_arrays(offsets, flat) if recorded.is_continuous else flat

    more = {}
    if probabilities is not None:
        more["probability"] = pa.array(probabilities[rows].astype(np.float64), from_pandas=True)
    if recorded.demonstrators is not None:
        more["demonstrator"] = pa.array(recorded.demonstrators[rows].astype(str))
    return pa.table(
        {
            "episode": episodes,
            "step": recorded.steps_at(rows),
            "action": cells(labels),
            "suggested_action": cells(suggested[rows]),
            "suspicion": suspicion[rows].astype(np.float64),
            "flagged": flagged_rows(labels, suggested[rows]),
            "source_row": places if recorded.source_rows is None else recorded.source_rows[rows],
            "source_episode": source_episodes(recorded)[episodes],
            **more,
        }
    )


def flagged_rows(labels: np.ndarray, suggested: np.ndarray) -> np.ndarray:
    """(N,) where a label is changed. One that is only filled in was not wrong."""
    return by_row((suggested != labels) & ~are_blank(labels))


def demonstrator_table(
    recorded: Demonstrations, relabelled: Demonstrations, suspicion: np.ndarray
) -> pd.DataFrame:
    """The summary's totals for each, with the likeliest to have wrong labels first."""
    assert recorded.demonstrators is not None
    is_labelled = recorded.is_labelled
    rows = pd.DataFrame(
        {
            "demonstrator": recorded.demonstrators,
            "episodes": recorded.episodes,
            "flagged": flagged_rows(recorded.actions, relabelled.actions),
            "estimated_noise_rate": np.where(is_labelled, suspicion.astype(np.float64), np.nan),
            "unlabelled": ~is_labelled,
            "inferred": ~is_labelled & relabelled.is_labelled,
        }
    ).groupby("demonstrator")
    totals = dict.fromkeys(rows.obj.columns[1:], "sum")
    table = rows.agg(totals | {"episodes": "nunique", "estimated_noise_rate": "mean"})
    table.insert(0, "steps", rows.size())
    return table.sort_values("estimated_noise_rate", ascending=False, kind="stable").reset_index()


def fault_ids(recorded: Demonstrations, faults: Sequence[Fault]) -> list[int]:
    """Digests of what each fault is and of the steps that have it, so that no other has its id."""
    firsts, lasts = recorded.first_rows, recorded.last_rows
    own_ids, ids = source_episodes(recorded), dict[int, None]()
    # A continuous fix differs a little from seed to seed, and is still that of the same fault.
    has_labels = not recorded.is_continuous

    @cache
    def steps_of(episode: int | None) -> bytes:
        rows = slice(None) if episode is None else slice(firsts[episode], lasts[episode] + 1)
        digest = sha256(b"" if episode is None else str(own_ids[episode]).encode())
        for column in (recorded.observations[rows], recorded.actions[rows]):
            digest.update(np.ascontiguousarray(column, "<i8" if column.ndim == 1 else None).data)
        return digest.digest()

    for fault in faults:
        episode = fault.span and int(recorded.episodes[fault.span[0]])
        first = 0 if episode is None else int(firsts[episode])
        place: object = [int(row) - first for row in fault.span] if fault.span else fault.message
        if not fault.span and len(fault.rows):
            place = ""  # Its message may quote an estimate.
        fix = [(fault.rows - first).tolist(), fault.actions.tolist()] if has_labels else []
        size = int(fault.size) if fault.kind in ("lag", "swapped") and fault.size else None
        channel = None if fault.channel is None else int(fault.channel)
        what = [fault.kind, fault.stream, place, channel, size, fix]
        digest = sha256(steps_of(episode) + repr(what).encode())
        while (number := FIRST_ID + int(digest.hexdigest(), 16) % N_IDS) in ids:
            digest.update(b"again")
        ids[number] = None
    return list(ids)


def fault_table(recorded: Demonstrations, faults: Sequence[Fault]) -> pd.DataFrame:
    names, lengths, records = EpisodeIds(recorded), recorded.lengths, []
    for number, fault in zip(fault_ids(recorded, faults), faults, strict=True):
        episode, start, stop, place = None, None, None, "whole file"
        if fault.span:
            episode = recorded.episodes[fault.span[0]]
            start, stop = (row - recorded.first_rows[episode] for row in fault.span)
            place = f"episode {names.name(episode)}"
            if stop - start < lengths[episode]:
                place += f", step {start}" if stop == start + 1 else f", steps {start}-{stop - 1}"
        size = None if fault.size is None else float(f"{fault.size:.4g}")
        what = number, fault.kind, None, episode, start, stop, fault.channel, size
        message = f"{place}: {fault.message}"
        verdict = round(fault.score, 4), fault.is_applied, message, fault.objection
        records.append((*what, *verdict, fault.stream))
    return typed_faults(pd.DataFrame(records, columns=list(FAULT_COLUMNS)), recorded)


def in_turns(faults: pd.DataFrame) -> pd.Index:
    """The faults of the whole file, then the first of each kind, the second of each, and so on."""
    turns = faults.groupby("kind").cumcount().where(faults["episode"].notna(), -1)
    return turns.sort_values(kind="stable").index


def typed_faults(faults: pd.DataFrame, recorded: Demonstrations) -> pd.DataFrame:
    """With the user's own id for each fault's episode."""
    faults = faults.astype(FAULT_COLUMNS)
    if not recorded.is_continuous and not (faults["size"] % 1).any():
        faults = faults.astype({"size": "Int64"})
    ids = pd.array(source_episodes(recorded))
    episodes = faults["episode"].fillna(-1).to_numpy(int)
    return faults.assign(source_episode=ids.take(episodes, allow_fill=True))


def fix_table(recorded: Demonstrations, faults: Sequence[Fault], ids: pd.Series) -> pd.DataFrame:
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
        "episode": recorded.episodes[rows].astype(np.int64),
        "step": recorded.steps_at(rows),
    }
    if recorded.is_continuous:
        columns["channel"] = joined("channels")
    kind = recorded.actions.dtype if recorded.is_continuous else np.int64
    columns["action"] = joined("actions", kind)
    return pd.DataFrame(columns, copy=False)


def conversion_table(
    recorded: Demonstrations, faults: Sequence[Fault], ids: pd.Series
) -> pd.DataFrame:
    return in_table(
        (number, int(recorded.episodes[fault.span[0]]), own)
        for number, fault in zip(ids.tolist(), faults, strict=True)
        for own in fault.conversions
        if fault.span
    )


def gaps(faults: pd.DataFrame) -> pd.DataFrame:
    """The faults of states whose missing numbers are not filled in."""
    return faults[(faults["kind"] == MISSING) & (faults["stream"] == STATE) & ~faults["applied"]]


def with_gaps(repaired: Demonstrations, faults: pd.DataFrame) -> Demonstrations:
    """With only the rows of those faults marked as missing."""
    is_missing = np.zeros(repaired.observations.shape, bool) if len(gaps(faults)) else None
    for own in gaps(faults).itertuples():
        assert is_missing is not None
        is_missing[repaired.first_rows[own.episode] + np.arange(own.start, own.stop)] = True
    return replace(repaired, missing_observations=is_missing)


def episode_scores(
    recorded: Demonstrations, suspicion: np.ndarray, faults: Sequence[Fault]
) -> np.ndarray:
    """Each episode's expected number of rows that are wrong, in any stream."""
    scores = np.add.reduceat(suspicion, recorded.first_rows).astype(np.float64)
    for fault in faults:
        if fault.span and fault.damage:
            scores[recorded.episodes[fault.span[0]]] += fault.score * fault.damage
    return np.minimum(scores, recorded.lengths)


def episode_table(
    recorded: Demonstrations, scores: np.ndarray, faults: pd.DataFrame
) -> pd.DataFrame:
    episodes = np.arange(recorded.n_episodes)
    found = faults[["episode", "kind"]].drop_duplicates().sort_values("kind")
    kinds = found.groupby("episode")["kind"].agg(" ".join).reindex(episodes, fill_value="")
    table = pd.DataFrame({"episode": episodes, "source_episode": source_episodes(recorded)})
    return table.assign(score=scores.round(6), kinds=kinds.to_numpy())
