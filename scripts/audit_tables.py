"""Tables of the audit's benchmarks, those in `benchmarks/` that are named `audit_*`."""

import pandas as pd

from scripts.claims import select
from scripts.doc_tables import results, share_cell

OURS = "usn audit"


def f1_by_fault(suite: str) -> pd.DataFrame:
    """A row for each fault, and a column for each recording and tool."""
    runs = select(results("faults"), {"suite": suite}).dropna(subset="f1")
    runs["column"] = runs["data"].where(runs["tool"] == OURS, runs["data"] + ", " + runs["tool"])
    cells = runs.pivot_table("f1", "fault", "column", lambda f1: share_cell(f1, 2), sort=False)
    return cells.sort_index(axis=1).fillna("").reset_index()


def robot_repairs() -> pd.DataFrame:
    runs = select(results("robots"), {"tool": OURS, "fault": "undoable"})
    runs["held back"] = _yes_or_no(runs["held_back"])
    by_data = runs.groupby(["data", "held back"], sort=False)
    columns = {
        "AUROC": by_data["auroc"].agg(share_cell, 2),
        "error removed": by_data["error_removed"].agg(share_cell, 2),
        "sound episodes changed": by_data["sound_episodes_changed"].agg(share_cell, 2),
    }
    return pd.DataFrame(columns).reset_index()


def cameras() -> pd.DataFrame:
    runs = select(results("robots"), {"tool": OURS, "fault": "videos"})
    runs["camera"] = runs["data"] + ", " + runs["camera"].str.rsplit(".", n=1).str[-1]
    runs["held back"] = _yes_or_no(runs["held_back"])
    measures = {
        "lag_found": "delay within a frame",
        "auroc": "wrong video, AUROC",
        "stuck_found": "frozen",
        "blank_found": "blank",
        "sound_episodes_reported": "sound videos flagged",
    }
    by_camera = runs.groupby(["camera", "held back"], sort=False)
    cells = by_camera[list(measures)].agg(share_cell, 2).rename(columns=measures)
    cells.insert(0, "judged", by_camera["judged"].agg(lambda own: f"{own.sum()} of {len(own)}"))
    return cells.reset_index()


def _yes_or_no(flags: pd.Series) -> pd.Series:
    return flags.map({True: "yes", False: "no"})
