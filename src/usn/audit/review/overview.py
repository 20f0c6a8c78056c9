"""The lists of faults and of episodes, and the map of where the faults are."""

from typing import Any

import numpy as np
import pandas as pd

from usn.audit.result import Results
from usn.audit.review.packing import packed
from usn.audit.tables import in_turns
from usn.repair.conversions import ACTION, STATE
from usn.repair.kinds import IDLE, MISSING
from usn.spaces.comparing import rows_that_differ

MOST_FAULTS = MOST_EPISODES = 15_000
MAP_EPISODES, MAP_STEPS, MAP_KINDS = 600, 120, 31
# These spoil no row, so each of theirs counts for little.
MINOR_KINDS, MINOR_WEIGHT = (IDLE, "timing", "metadata", "trusted"), 0.01
# Two faults of these kinds are one finding only if their messages agree, but for the numbers.
SPECIFIC_KINDS = ("convention", "swapped", "lag", "offset", "gain", "wrap", "mismatch", IDLE)
_PLACE, _NUMBER = r"^episode .*?: ", r"('[^']*')|\d[\d,.e+-]*"


def listed_faults(audit: Results) -> pd.DataFrame:
    """Those of the whole file, then the strongest of each kind in turn.

    Each has its first `row`, its `damage` in rows, and a `group` of the faults that are alike.
    """
    faults = audit.faults.assign(changes=audit.faults["id"].map(_rows_changed(audit.fixes)))
    faults = faults.fillna({"changes": 0}).sort_values(["score", "changes"], ascending=False)
    faults = faults.loc[in_turns(faults)[:MOST_FAULTS]]
    faults["converts"] = faults["id"].isin(audit.conversions["id"])
    first_rows = audit.relabelled.first_rows
    rows = first_rows[faults["episode"].fillna(0).to_numpy(int)] + faults["start"].fillna(0)
    is_whole = faults["episode"].isna()
    if len(audit.fixes):
        # A fault of the whole file is shown where its fix starts.
        starts = audit.fixes.drop_duplicates("id").set_index("id")
        fixed = faults["id"].map(first_rows[starts["episode"]] + starts["step"])
        rows = rows.where(~is_whole, fixed.fillna(0))
    faults = faults.assign(row=rows.astype(int), changes=faults["changes"].astype(int))
    return faults.assign(damage=_damage(faults, len(audit.recorded)), group=_groups(faults))


def _rows_changed(fixes: pd.DataFrame) -> pd.Series:
    """By fault. The cells of one row are next to each other."""
    is_new_row = fixes.filter(["id", "episode", "step"]).diff().ne(0).any(axis=1)
    return fixes.loc[is_new_row, "id"].value_counts()


def _damage(faults: pd.DataFrame, n_rows: int) -> pd.Series:
    spans = (faults["stop"] - faults["start"]).fillna(n_rows)
    is_filled = (faults["stream"] == ACTION) & faults["applied"]
    is_video = ~faults["stream"].isin((ACTION, STATE))
    # Neither a blank that is filled in nor a video that is not there leaves much to review.
    is_settled = (faults["kind"] == MISSING) & (is_filled | is_video)
    is_minor = faults["kind"].isin(MINOR_KINDS) | is_settled
    spans = spans.mask(is_minor & faults["episode"].isna(), 0)
    rows = faults["changes"].where(faults["changes"] > 0, spans)
    return (rows * faults["score"] * np.where(is_minor, MINOR_WEIGHT, 1)).astype(float).round(3)


def _groups(faults: pd.DataFrame) -> pd.Series:
    what = faults["message"].str.replace(_PLACE, "", n=1, regex=True)
    pattern = what.str.replace(_NUMBER, lambda found: found[1] or "", regex=True)
    detail = what.where(
        faults["kind"] == "convention",
        pattern.str.partition(", which")[0] if len(faults) else pattern,
    )
    keys = faults[["kind", "stream", "channel", "applied"]].assign(
        detail=detail.where(faults["kind"].isin(SPECIFIC_KINDS), ""),
        own=faults["id"].where(faults["episode"].isna(), 0),
    )
    return keys.groupby(list(keys), dropna=False, sort=False).ngroup()


def listed_episodes(audit: Results) -> pd.DataFrame:
    """The most damaged first, each with its first `row` and the steps that the audit `changes`."""
    recorded = audit.recorded
    is_changed = rows_that_differ(recorded.actions, audit.relabelled.actions)
    episodes = audit.episodes[["episode"]].assign(
        damage=audit.episodes["score"].round(2),
        row=recorded.first_rows,
        length=recorded.lengths,
        changes=np.add.reduceat(is_changed, recorded.first_rows, dtype=np.int64),
    )
    return episodes.sort_values("damage", ascending=False, kind="stable")[:MOST_EPISODES]


def fault_map(audit: Results, kinds: list[str]) -> dict[str, Any]:
    """A grid of episodes by steps. Bit 0 is set inside an episode, and bit 1 + n by kind n."""
    lengths = audit.relabelled.lengths
    across, up = -(-len(lengths) // MAP_EPISODES), -(-int(lengths.max()) // MAP_STEPS)
    longest = np.maximum.reduceat(lengths, np.arange(0, len(lengths), across))
    grid = (np.arange(0, lengths.max(), up)[:, None] < longest).astype(np.uint32)
    faults = audit.faults.dropna(subset="episode")
    for number, kind in enumerate(kinds[:MAP_KINDS]):
        own = faults.loc[faults["kind"] == kind, ["episode", "start", "stop"]].to_numpy(np.int64)
        cells = np.column_stack([own[:, 0] // across, own[:, 1] // up, -(-own[:, 2] // up)])
        for column, start, stop in np.unique(cells, axis=0).tolist():
            grid[start:stop, column] |= 2 << number
    return {"cells": packed(grid.T, "u4"), "height": len(grid), "across": across, "up": up}
