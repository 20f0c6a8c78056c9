"""What goes into the page, within its size."""

import json
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd

from usn.audit.result import Results
from usn.audit.review.clips import Clips
from usn.audit.review.overview import fault_map, listed_episodes, listed_faults
from usn.audit.review.pictures import frames_within
from usn.audit.review.states import choose_states, ranges
from usn.repair.episodes import source_episodes
from usn.runtime.csv_tables import as_text
from usn.spaces.comparing import rows_that_differ

# Bokeh takes 1.4 MB more.
DATA_BYTES = 8_400_000
FRAMES_SHARE = 0.75
FRAMED_ROWS_OF_A_FAULT = 12
MOST_ANSWERS, MOST_RULES = 20_000, 5000


def choose_contents(audit: Results) -> tuple[dict[str, Any], list[str]]:
    """What the page's scripts read, and clauses on what did not fit."""
    recorded, faults = audit.relabelled, listed_faults(audit)
    episodes = listed_episodes(audit)
    kinds = audit.faults["kind"].value_counts().index.tolist()
    columns, states = choose_states(audit)
    proposed = audit.proposed_rows.tolist()
    places = [recorded.episodes[proposed], recorded.steps_at(audit.proposed_rows)]
    data: dict[str, Any] = {
        "key": _digest(audit),
        "isContinuous": recorded.is_continuous,
        "names": list(recorded.label_names),
        "cells": _action_cells(recorded.label_names),
        "channels": audit.summary().get("channels"),
        "states": states,
        "channelOfColumn": _channel_of_column(audit),
        "fps": recorded.fps,
        "kinds": kinds,
        "faults": json.loads(faults.to_json(orient="split", index=False)),
        "episodes": json.loads(episodes.to_json(orient="split", index=False)),
        "changes": int(rows_that_differ(audit.recorded.actions, recorded.actions).sum()),
        "rules": _rules(audit, faults),
        **ranges(audit, columns),
        "proposed": np.transpose([audit.proposed_rows, *places]).tolist(),
        "answered": _answered(audit),
        "lacksLabels": bool(recorded.is_labelled.mean() < 1 / 2),
        "map": fault_map(audit, kinds),
        "episodeCount": recorded.n_episodes,
    }
    clips = Clips(audit, columns)
    # In turns, so that neither list crowds the other out.
    turns = np.append(np.arange(len(faults)), 2 * np.arange(len(proposed)))
    wanted = np.append(faults["row"], proposed).astype(np.int64)[np.argsort(turns, kind="stable")]
    ids = pd.Series(source_episodes(recorded)).astype(str)
    mentioned = [*episodes["episode"], *recorded.episodes[[*wanted, *audit.answered_rows]]]
    ids = ids[np.unique([*mentioned, *range(0, len(ids), data["map"]["across"])])]
    ids = ids[ids != ids.index.astype(str)]
    data["episodeIds"] = ids.to_dict()
    data["episodeCells"] = {e: cell for e, cell in _csv_cells(ids).items() if cell != f'"{ids[e]}"'}

    budget = DATA_BYTES - len(json.dumps(data))
    if recorded.observation_space.is_image:
        rows = np.append(wanted, _changed_rows(audit, faults)).tolist()
        data["frames"] = frames_within(int(FRAMES_SHARE * budget), recorded, rows)
        budget -= len(json.dumps(data["frames"]))
    last_rows = faults["row"] + (faults["stop"] - faults["start"] - 1).fillna(0)
    needed = np.append(clips.holding([*wanted, *last_rows]), clips.of_episodes(episodes["episode"]))
    data["clips"] = clips.within(budget, needed)
    data["isWhole"] = len(data["clips"]) == len(clips.starts)
    return data, list(_left_out(audit, data, clips.starts[clips.holding(faults["row"])]))


def _left_out(audit: Results, data: dict[str, Any], clips_of_faults: np.ndarray) -> Iterator[str]:
    """`clips_of_faults` has the first row of each listed fault's clip."""
    recorded = audit.relabelled
    if unlisted := len(audit.faults) - len(clips_of_faults):
        yield f"the {unlisted:,} weakest faults, which stay as they are"
    if unlisted := recorded.n_episodes - len(data["episodes"]["data"]):
        yield f"the {unlisted:,} least damaged episodes"
    if unshown := len(recorded) - sum(clip["length"] for clip in data["clips"]):
        unplotted = (~np.isin(clips_of_faults, [clip["row"] for clip in data["clips"]])).sum()
        yield f"the plots of {unshown:,} rows, with {unplotted:,} of the listed faults"
    if recorded.observation_space.is_image:
        if len(data["frames"]) < len(recorded):
            yield f"all but {len(data['frames']):,} frames, which are those around the faults"
    elif hidden := recorded.observation_size - len(data["states"]["names"]):
        yield f"{hidden:,} state columns that tell little"


def _rules(audit: Results, faults: pd.DataFrame) -> dict[int, list[dict[str, Any]]]:
    """By fault, its conversions, for the page to plot."""
    rules = audit.conversions[audit.conversions["id"].isin(faults["id"])][:MOST_RULES]
    return {
        n: own.drop(columns=["id", "episode"]).to_dict("records") for n, own in rules.groupby("id")
    }


def _answered(audit: Results) -> list[list[Any]]:
    """The episode, step and action of the earlier rounds' answers, which an export repeats."""
    recorded = audit.relabelled
    rows = audit.answered_rows[recorded.is_labelled[audit.answered_rows]][:MOST_ANSWERS]
    columns = recorded.episodes[rows], recorded.steps_at(rows), recorded.actions[rows]
    return list(map(list, zip(*(own.tolist() for own in columns), strict=True)))


def _channel_of_column(audit: Results) -> dict[int, int]:
    names = audit.relabelled.observation_space.feature_names
    followers = {} if audit.channels is None else audit.channels["follower"].dropna().to_dict()
    return {names.index(name): channel for channel, name in followers.items()}


def _action_cells(names: tuple[str, ...]) -> list[str]:
    """How an exported table gives each label: by its number, unless a name could be read as one."""
    if pd.to_numeric(pd.Series(names), errors="coerce").isna().all():
        return [str(label) for label in range(len(names))]
    return _csv_cells(pd.Series(names)).tolist()


def _csv_cells(texts: pd.Series) -> pd.Series:
    return as_text(texts).map(lambda cell: '"{}"'.format(cell.replace('"', '""')))


def _changed_rows(audit: Results, faults: pd.DataFrame) -> np.ndarray:
    if not len(audit.fixes):
        return np.empty(0, np.int64)
    firsts = audit.fixes.groupby("id").head(FRAMED_ROWS_OF_A_FAULT)
    fixes = faults[["id"]].merge(firsts, on="id")
    return audit.relabelled.first_rows[fixes["episode"]] + fixes["step"].to_numpy()


def _digest(audit: Results) -> str:
    """The browser keeps decisions under it, so those of another audit never mix in."""
    digest = sha256(audit.relabelled.observations_digest().encode())
    for table in (audit.faults, audit.fixes):
        digest.update(pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes())
    return digest.hexdigest()[:20]
