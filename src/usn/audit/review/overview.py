"""The list of faults, and the map of where they are."""

from typing import Any

import numpy as np
import pandas as pd

from usn.audit.result import Results
from usn.audit.review.packing import packed
from usn.audit.tables import in_turns

MOST_FAULTS = 15_000
MAP_EPISODES, MAP_STEPS = 600, 120
# These say nothing against an action, so on the map the others cover them.
BACKGROUND_KINDS = ("missing", "idle", "timing", "scattered")


def listed_faults(audit: Results) -> pd.DataFrame:
    """Those of the whole file, then the strongest of each kind in turn, with their first `row`."""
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
    return faults.assign(row=rows.astype(int), changes=faults["changes"].astype(int))


def _rows_changed(fixes: pd.DataFrame) -> pd.Series:
    """By fault. The cells of one row are next to each other."""
    is_new_row = fixes.filter(["id", "episode", "step"]).diff().ne(0).any(axis=1)
    return fixes.loc[is_new_row, "id"].value_counts()


def fault_map(audit: Results, kinds: list[str]) -> dict[str, Any]:
    """A grid of episodes by steps: 0 past an episode's end, 1 where it is sound, 2 + a kind."""
    lengths = audit.relabelled.lengths
    across, up = -(-len(lengths) // MAP_EPISODES), -(-int(lengths.max()) // MAP_STEPS)
    longest = np.maximum.reduceat(lengths, np.arange(0, len(lengths), across))
    grid = (np.arange(0, lengths.max(), up)[:, None] < longest).astype(np.uint8)
    faults = audit.faults.dropna(subset="episode")
    order = [kind for kind in BACKGROUND_KINDS if kind in kinds]
    for kind in order + [kind for kind in kinds if kind not in order]:
        own = faults.loc[faults["kind"] == kind, ["episode", "start", "stop"]].to_numpy(np.int64)
        cells = np.column_stack([own[:, 0] // across, own[:, 1] // up, -(-own[:, 2] // up)])
        for column, start, stop in np.unique(cells, axis=0).tolist():
            grid[start:stop, column] = 2 + kinds.index(kind)
    return {"cells": packed(grid.T, "u1"), "height": len(grid), "across": across, "up": up}
