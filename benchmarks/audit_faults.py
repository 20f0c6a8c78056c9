"""How well the audit finds and repairs logging faults that were added to real recordings.

    python benchmarks/audit_faults.py NAME=DEMOS.parquet ... [--suite held_out] [--tool cleanlab]

The recorded actions are taken for the truth. A row counts as found only if its suggestion is right.
Each run is added to the CSV as it ends, and runs that are there already are skipped. So a stopped
benchmark resumes. `make docs` then redraws docs/audit-results.md.
"""

import os
import subprocess
import sys
from collections.abc import Callable
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import numpy as np
import pandas as pd
from fault_suites import SUITES, add_condition
from label_peers import run_cleanlab

from usn.audit import audit_labels
from usn.demonstrations import Demonstrations, read_demonstrations
from usn.runtime.versions import current_commit

RESULTS = Path(__file__).parents[1] / "docs/results/faults.csv"
KEYS = ["suite", "data", "fault", "tool", "seed"]
SURE = 0.9


def by_usn(demonstrations: Demonstrations, seed: int) -> dict[str, Any]:
    audit = audit_labels(demonstrations, seed=seed)
    return {
        "suggested": audit.relabelled.actions,
        "suspicion": audit.table["suspicion"].to_numpy(),
        "estimated_rate": audit.estimated_noise_rate,
        "reliability": audit.reliability,
        "says_to_shift": any("--shift" in finding for finding in audit.findings),
    }


def by_cleanlab(demonstrations: Demonstrations, seed: int) -> dict[str, Any]:
    """A flagged row gets its classifier's choice."""
    flagged, rate, probabilities = run_cleanlab(demonstrations, seed)
    labels = demonstrations.actions
    return {
        "suggested": np.where(flagged, probabilities.argmax(axis=1), labels),
        "suspicion": 1 - probabilities[np.arange(len(labels)), labels],
        "estimated_rate": rate,
    }


def by_checkout(source: Path) -> Callable[[Demonstrations, int], dict[str, Any]]:
    """The audit of another version, in a process of its own, which may not open today's files."""
    other = subprocess.Popen(
        [sys.executable, Path(__file__).with_name("audit_arrays.py")],
        env=os.environ | {"PYTHONPATH": str(source)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )

    def run(demonstrations: Demonstrations, seed: int) -> dict[str, Any]:
        columns = ("observations", "actions", "episodes", "terminated", "truncated", "n_actions")
        with TemporaryDirectory() as folder:
            path, finals = Path(folder, "arrays.npz"), demonstrations.final_observations
            arrays = {name: getattr(demonstrations, name) for name in columns}
            np.savez(path, ended=list(finals), finals=list(finals.values()), seed=seed, **arrays)
            print(path, file=other.stdin, flush=True)
            if not other.stdout.readline():
                raise click.ClickException(f"the audit in {source} failed.")
            with np.load(path) as answer:
                return {name: answer[name][()] for name in answer}

    return run


def score(answer: dict[str, Any], labels: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
    is_wrong, is_changed = labels != truth, answer["suggested"] != labels
    found, is_sure = (is_changed & (answer["suggested"] == truth)).sum(), answer["suspicion"] > SURE
    return {
        "realised_rate": is_wrong.mean(),
        "estimated_rate": answer["estimated_rate"],
        "share_changed": is_changed.mean(),
        "precision": found / is_changed.sum() if is_changed.any() else np.nan,
        "recall": found / is_wrong.sum() if is_wrong.any() else np.nan,
        "f1": 2 * found / (is_changed.sum() + is_wrong.sum()) if is_wrong.any() else np.nan,
        "sure_rows": is_sure.sum(),
        "sure_and_wrong": (is_sure & is_wrong).sum(),
        "reliability": answer.get("reliability"),
        "says_to_shift": answer.get("says_to_shift"),
    }


@click.command(help=__doc__)
@click.argument("files", nargs=-1, metavar="NAME=DEMOS...")
@click.option("--suite", type=click.Choice(list(SUITES)), default="development", show_default=True)
@click.option("--fault", "faults", multiple=True, help="Only these of the suite's faults.")
@click.option(
    "--tool",
    default="usn audit",
    show_default=True,
    help="Or cleanlab, or NAME=SRC for the src/ folder of another version of usn.",
)
@click.option("--seeds", default=5, show_default=True)
@click.option("--out", type=click.Path(path_type=Path), default=RESULTS)
def main(
    files: tuple[str, ...], suite: str, faults: tuple[str, ...], tool: str, seeds: int, out: Path
) -> None:
    tool, _, source = tool.partition("=")
    tools = {"usn audit": by_usn, "cleanlab": by_cleanlab}
    ask = by_checkout(Path(source)) if source else tools[tool]
    done = set(pd.read_csv(out)[KEYS].itertuples(index=False)) if out.exists() else set()
    for file, fault, seed in product(files, faults or SUITES[suite], range(seeds)):
        name, _, path = file.rpartition("=")
        if (run := (suite, name or Path(path).stem, fault, tool, seed)) in done:
            continue
        click.echo(run, err=True)
        faulty = add_condition(read_demonstrations(path), SUITES[suite][fault], seed)
        answer = ask(faulty.demonstrations, seed)
        row = dict(zip(KEYS, run, strict=True))
        row |= score(answer, faulty.demonstrations.actions, faulty.true_actions)
        row["commit"] = current_commit()
        is_new = not out.exists()
        pd.DataFrame([row]).to_csv(out, mode="a", index=False, header=is_new, float_format="%.5g")


if __name__ == "__main__":
    main()
