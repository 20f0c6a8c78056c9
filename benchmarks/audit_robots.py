"""How well the audit finds, names and repairs faults that were added to real continuous actions.

    python benchmarks/audit_robots.py NAME=SOURCE ... [--tool cross-correlation]

Each of 15% of the episodes gets one fault, and the recorded actions are taken for the truth. The
`none` rows are of the untouched data. Each run is added to the CSV as it ends, and runs that are
there already are skipped. `make docs` then redraws docs/robot-results.md.
"""

from itertools import product
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from robot_peers import PEERS
from sklearn.metrics import roc_auc_score

from usn.audit import Audit, audit_labels
from usn.demonstrations import Demonstrations, import_demonstrations
from usn.errors import UsnError
from usn.noise import FaultyRecording, add_fault

RESULTS = Path(__file__).parents[1] / "docs/results/robots.csv"
KEYS = ["data", "fault", "tool", "seed"]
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
# These say nothing against the actions.
NOT_OF_ACTIONS = ["idle", "timing", "reset", "metadata"]


def with_faults(clean: Demonstrations, seed: int) -> FaultyRecording:
    def is_possible(fault: dict[str, Any]) -> bool:
        """A swap needs two channels, and a copy a state like the action."""
        try:
            return bool(add_fault(clean, rate=SHARE, **fault))
        except UsnError:
            return False

    return add_fault(clean, "one_of", SHARE, seed, faults=list(filter(is_possible, FAULTS)))


def named_kinds(audit: Audit) -> pd.Series:
    """By episode, the kind of its strongest fault."""
    faults = audit.faults[~audit.faults["kind"].isin(NOT_OF_ACTIONS)]
    return faults.sort_values("score").groupby("episode")["kind"].last()


def by_usn(faulty: FaultyRecording, seed: int) -> tuple[np.ndarray, dict[str, Any]]:
    audit, truth = audit_labels(faulty.demonstrations, seed=seed), faulty.true_actions
    is_changed = audit.table.groupby("episode")["flagged"].any().to_numpy()
    is_hit, named = np.array(list(map(bool, faulty.kinds))), named_kinds(audit)
    row = {"sound_episodes_changed": is_changed[~is_hit].mean(), "reliability": audit.reliability}
    if is_hit.any():
        before, after = (
            (np.abs(own.actions - truth) / truth.std(axis=0).clip(min=1e-9)).sum()
            for own in (faulty.demonstrations, audit.relabelled)
        )
        is_named = [named.get(at) == faulty.kinds[at][0] for at in np.flatnonzero(is_hit)]
        row |= {"named_rightly": np.mean(is_named), "error_removed": 1 - after / before}
    return audit.episodes["score"].to_numpy(), row


@click.command(help=__doc__)
@click.argument("sources", nargs=-1, metavar="NAME=SOURCE...")
@click.option("--tool", type=click.Choice(["usn audit", *PEERS]), default="usn audit")
@click.option("--seeds", default=5, show_default=True)
@click.option("--out", type=click.Path(path_type=Path), default=RESULTS)
def main(sources: tuple[str, ...], tool: str, seeds: int, out: Path) -> None:
    done = set(pd.read_csv(out)[KEYS].itertuples(index=False)) if out.exists() else set()
    columns = [
        *KEYS,
        "auroc",
        "named_rightly",
        "error_removed",
        "sound_episodes_changed",
        "reliability",
    ]
    faults = ["mixed", "none"] if tool == "usn audit" else ["mixed"]
    for source in sources:
        name, _, path = source.rpartition("=")
        clean = import_demonstrations(path).demonstrations
        for fault, seed in product(faults, range(seeds)):
            if (run := (name or Path(path).stem, fault, tool, seed)) in done:
                continue
            click.echo(run, err=True)
            faulty = (
                with_faults(clean, seed) if fault == "mixed" else FaultyRecording.of_clean(clean)
            )
            row: dict[str, Any] = {}
            if tool == "usn audit":
                scores, row = by_usn(faulty, seed)
            else:
                scores = PEERS[tool](faulty.demonstrations)
            if fault == "mixed":
                row["auroc"] = roc_auc_score(list(map(bool, faulty.kinds)), scores)
            table = pd.DataFrame([dict(zip(KEYS, run, strict=True)) | row], columns=columns)
            table.to_csv(out, mode="a", index=False, header=not out.exists(), float_format="%.5g")


if __name__ == "__main__":
    main()
