"""How well the audit finds, names and repairs faults that were added to real continuous actions.

    python benchmarks/audit_robots.py NAME=SOURCE ... [--tool cross-correlation] [--held-back]

The recorded actions are taken for the truth. Under `mixed`, each of 15% of the episodes gets one
fault of any kind, and under `undoable` one of the five that a number or two can undo. `none` is the
untouched data. Each run is added to the CSV as it ends, and runs that are there already are
skipped. `make docs` then redraws docs/robot-results.md.
"""

from typing import Any

import click
import numpy as np
import pandas as pd
from robot_peers import PEERS
from robot_runs import Runs, named_paths, with_run_options
from sklearn.metrics import roc_auc_score

from usn.audit import Audit, audit_labels
from usn.demonstrations import Demonstrations, import_demonstrations
from usn.errors import UsnError
from usn.noise import FaultyRecording, add_fault

SHARE = 0.15
FAULTS: list[dict[str, Any]] = [
    {"kind": "offset", "size": 0.5},
    {"kind": "gain", "size": 1.5},
    {"kind": "sign", "about": "mean"},
    {"kind": "swapped"},
    {"kind": "lag", "rows": [-4, -3, 3, 4]},
    {"kind": "stuck", "shortest": 30, "longest": 30, "channel": "all"},
    {"kind": "scattered", "share": 0.05},
    {"kind": "unreached"},
    {"kind": "copy"},
]
UNDOABLE = ["offset", "gain", "sign", "swapped", "lag"]
# These say nothing against the actions.
NOT_OF_ACTIONS = ["idle", "timing", "reset", "metadata", "wrap", "duplicate"]


def with_faults(clean: Demonstrations, seed: int, only_undoable: bool = False) -> FaultyRecording:
    def is_possible(fault: dict[str, Any]) -> bool:
        """A swap needs two channels, and a copy a state like the action."""
        if only_undoable and fault["kind"] not in UNDOABLE:
            return False
        try:
            return bool(add_fault(clean, rate=SHARE, **fault))
        except UsnError:
            return False

    return add_fault(clean, "one_of", SHARE, seed, faults=list(filter(is_possible, FAULTS)))


def named_kinds(audit: Audit) -> pd.Series:
    """By episode, the kind of its strongest fault."""
    faults = audit.faults.query("stream == 'action' and kind not in @NOT_OF_ACTIONS")
    return faults.sort_values("score").groupby("episode")["kind"].last()


def by_usn(faulty: FaultyRecording, seed: int) -> tuple[np.ndarray, dict[str, Any]]:
    audit, truth = (
        audit_labels(faulty.demonstrations, cameras=False, seed=seed),
        faulty.true_actions,
    )
    kinds, named = np.array([own[0] if own else "" for own in faulty.kinds]), named_kinds(audit)
    is_changed = audit.table.groupby("episode")["flagged"].any().to_numpy()
    row = {
        "sound_episodes_changed": is_changed[kinds == ""].mean(),
        "sound_episodes_reported": np.isin(np.flatnonzero(kinds == ""), named.index).mean(),
        "reliability": audit.reliability,
    }
    if len(hit := np.flatnonzero(kinds != "")):
        scale = truth.std(axis=0).clip(min=1e-9)
        before, after = (
            np.bincount(own.episodes, (np.abs(own.actions - truth) / scale).sum(axis=1))
            for own in (faulty.demonstrations, audit.relabelled)
        )
        row["named_rightly"] = np.mean([named.get(at) == kinds[at] for at in hit])
        row["error_removed"] = 1 - after.sum() / before.sum()
        for kind in set(kinds) & set(UNDOABLE):
            row[f"{kind}_removed"] = 1 - after[kinds == kind].sum() / before[kinds == kind].sum()
    return audit.episodes["score"].to_numpy(), row


@click.command(help=__doc__)
@click.argument("sources", nargs=-1, metavar="NAME=SOURCE...")
@click.option("--tool", type=click.Choice(["usn audit", *PEERS]), default="usn audit")
@click.option("--fault", "faults", multiple=True, type=click.Choice(["none", "mixed", "undoable"]))
@with_run_options
def main(sources: tuple[str, ...], tool: str, faults: tuple[str, ...], runs: Runs) -> None:
    faults = faults or (("none", "mixed", "undoable") if tool == "usn audit" else ("mixed",))
    for name, path in named_paths(sources):
        clean = import_demonstrations(path).demonstrations
        for fault, seed in runs.to_do(name, faults, tool):
            faulty = FaultyRecording.of_clean(clean)
            if fault != "none":
                faulty = with_faults(clean, seed, fault == "undoable")
            if tool == "usn audit":
                scores, row = by_usn(faulty, seed)
            else:
                scores, row = PEERS[tool](faulty.demonstrations), {}
            if any(faulty.kinds):
                row["auroc"] = roc_auc_score(list(map(bool, faulty.kinds)), scores)
            runs.add(name, fault, tool, seed, episodes=clean.n_episodes, **row)


if __name__ == "__main__":
    main()
