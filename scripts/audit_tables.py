"""Tables of the audit's benchmarks, `audit_faults.py` and `audit_robots.py`."""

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


def _yes_or_no(flags: pd.Series) -> pd.Series:
    return flags.map({True: "yes", False: "no"})


def _percentage_cell(shares: pd.Series) -> str:
    return share_cell(100 * shares, 2, most=100)
