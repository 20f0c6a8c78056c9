"""Tables of the audit's benchmarks, those in `benchmarks/` that are named `audit_*`."""

import pandas as pd

from scripts.claims import select
from scripts.doc_tables import results, share_cell

OURS = "usn audit"
UNDOABLE = ["offset", "gain", "sign", "swapped", "lag"]


def labels_changed() -> pd.DataFrame:
    """The percentage of a recording's labels that change, when all of them are right."""
    runs = select(results("faults"), {"tool": OURS, "realised_rate": 0})
    runs = select(runs, {"fault": ["none", "sensor noise", "slow actuator", "no velocities"]})
    cells = runs.pivot_table("share_changed", "data", "fault", _percentage_cell, sort=False)
    return cells.rename(columns={"none": "untouched"}).fillna("").reset_index()


def f1_by_fault(suite: str) -> pd.DataFrame:
    """A row for each fault, and a column for each recording and tool."""
    runs = select(results("faults"), {"suite": suite}).dropna(subset="f1")
    runs["column"] = runs["data"].where(runs["tool"] == OURS, runs["data"] + ", " + runs["tool"])
    cells = runs.pivot_table("f1", "fault", "column", lambda f1: share_cell(f1, 2), sort=False)
    return cells.sort_index(axis=1).fillna("").reset_index()


def untouched_robots() -> pd.DataFrame:
    runs = select(results("robots"), {"tool": OURS, "fault": "none", "seed": 0})
    counts = {
        title: (runs[f"sound_episodes_{measure}"] * runs["episodes"]).map("{:.0f}".format)
        for title, measure in {"changed": "changed", "with a finding": "reported"}.items()
    }
    episodes = runs["episodes"].map("{:.0f}".format)
    table = {"data": runs["data"], "held back": _yes_or_no(runs["held_back"]), "episodes": episodes}
    return pd.DataFrame(table | counts | {"reliability": runs["reliability"]})


def robots_beside_peers() -> pd.DataFrame:
    runs = select(results("robots"), {"fault": "mixed"})
    cells = runs.pivot_table("auroc", "data", "tool", share_cell, sort=False)
    return cells.fillna("").reset_index()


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


def repairs_by_kind() -> pd.DataFrame:
    """The share of each kind's error that goes, over the sets of the comparison with peers."""
    runs = select(results("robots"), {"tool": OURS, "fault": "undoable"})
    runs = select(runs, {"data": robots_beside_peers()["data"].tolist()})
    by_seed = runs.groupby("seed")[[f"{kind}_removed" for kind in UNDOABLE]].mean()
    return pd.DataFrame([by_seed.apply(share_cell, decimals=2).tolist()], columns=UNDOABLE)


def _recording_runs() -> pd.DataFrame:
    runs = results("robots")
    return runs[runs["noticed"].notna() & runs["camera"].isna()]


def named_by_recording() -> pd.DataFrame:
    """Over the kinds of fault that each can have."""
    runs = select(_recording_runs(), {"tool": OURS})
    runs["held back"] = _yes_or_no(runs["held_back"])
    measures = {
        "named_rightly": "episodes named",
        "sound_episodes_reported": "sound episodes named",
        "sound_episodes_changed": "episodes changed",
    }
    by_seed = runs.groupby(["data", "held back", "seed"], sort=False)[list(measures)].mean()
    cells = by_seed.groupby(level=[0, 1], sort=False).agg(share_cell)
    return cells.rename(columns=measures).reset_index()


def named_by_fault() -> pd.DataFrame:
    """The share of each fault's episodes that are named, and of its runs that are noticed."""
    runs = _recording_runs()
    ours, theirs = runs[runs["tool"] == OURS], runs[runs["tool"] != OURS]
    columns = {
        "named, developed on": (ours[ours["held_back"].eq(False)], "named_rightly"),
        "named, held back": (ours[ours["held_back"].eq(True)], "named_rightly"),
        "noticed by usn audit": (ours, "noticed"),
        "by lerobot-doctor": (theirs, "noticed"),
    }
    cells = {
        title: own.pivot_table(measure, "seed", "fault", sort=False).apply(share_cell, decimals=2)
        for title, (own, measure) in columns.items()
    }
    return pd.DataFrame(cells, ours["fault"].unique()).fillna("").rename_axis("fault").reset_index()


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


def _percentage_cell(shares: pd.Series) -> str:
    return share_cell(100 * shares, 2, most=100)
