"""How well the audit finds labels that were made wrong on purpose, with cleanlab beside it.

    python benchmarks/audit_quality.py NAME=DEMOS.parquet ... [--seeds N]

The recorded actions are taken for the truth. The rows of the named files are replaced in the CSV,
and other files' rows are kept. `make docs` then redraws the tables in docs/audit-results.md.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
from cleanlab.count import compute_confident_joint
from cleanlab.filter import find_label_issues

from usn.audit import audit_labels
from usn.audit.models.categorical.encoders import VectorEncoder
from usn.audit.sampling import split_into_folds
from usn.config.methods import MethodSettings, TrainingSettings
from usn.demonstrations import Demonstrations, read_demonstrations
from usn.learners.data import Member, Transitions
from usn.learners.training import train_stack
from usn.noise import corrupt_actions
from usn.runtime.files import atomic_write

RESULTS = Path(__file__).parents[1] / "docs/results/audit.csv"
CONDITIONS = ["none:0", *(f"state_dependent:{rate}" for rate in (0.1, 0.25, 0.45)), "delay:0.45"]
# cleanlab's classifier is the audit's network, on cleanlab's usual five folds.
FOLDS = 5
CLASSIFIER = MethodSettings(
    training=TrainingSettings(
        hidden=(64, 64), updates=1200, batch_size=512, learning_rate=0.01, early_stopping_below=0
    )
)


def corrupt(clean: Demonstrations, kind: Any, rate: float, seed: int) -> Demonstrations:
    if rate == 0:
        return clean
    labels = corrupt_actions(
        clean.observations,
        clean.actions,
        n_actions=clean.n_actions,
        kind=kind,
        rate=rate,
        seed=seed,
        episodes=clean.episodes,
    )
    return replace(clean, actions=labels)


def run_cleanlab(
    noisy: Demonstrations, sees_changes: bool, seed: int
) -> tuple[np.ndarray, float, np.ndarray]:
    """Its flags and noise estimate, and the probabilities that it was given.

    They come from a cross-entropy classifier.
    """
    transitions = Transitions.of(noisy)
    features = transitions.observations
    if sees_changes:
        features = VectorEncoder(transitions, has_effects=True).encode(noisy)
    n_folds = FOLDS
    folds, _ = split_into_folds(noisy.episodes, n_folds)
    members = [
        Member(seed * n_folds + fold, noisy.actions, np.flatnonzero(folds != fold))
        for fold in range(n_folds)
    ]
    stack = train_stack(
        Transitions.of_states(features, noisy.n_actions), members, CLASSIFIER, device="cpu"
    )
    chances = np.empty((len(noisy), noisy.n_actions))
    for fold in range(n_folds):
        chances[folds == fold] = stack.policies.member(fold).probabilities(features[folds == fold])
    joint = compute_confident_joint(noisy.actions, chances)
    flagged = find_label_issues(noisy.actions, chances, n_jobs=1)
    return flagged, 1 - np.trace(joint) / joint.sum(), chances


def detections(clean: Demonstrations, noisy: Demonstrations, seed: int) -> Iterator[dict[str, Any]]:
    audit = audit_labels(noisy, seed=seed)
    answers = {
        "usn audit": (audit.table["flagged"].to_numpy(), audit.estimated_noise_rate),
        "cleanlab, states": run_cleanlab(noisy, False, seed)[:2],
        "cleanlab, transitions": run_cleanlab(noisy, True, seed)[:2],
    }
    is_wrong = noisy.actions != clean.actions
    for method, (flagged, estimated_rate) in answers.items():
        row = {"method": method, "share_flagged": flagged.mean(), "estimated_rate": estimated_rate}
        if is_wrong.any():
            found = (flagged & is_wrong).sum()
            row["precision"] = found / flagged.sum() if flagged.any() else np.nan
            row["recall"] = found / is_wrong.sum()
            row["f1"] = 2 * found / (flagged.sum() + is_wrong.sum())
        yield row


@click.command(help=__doc__)
@click.argument("files", nargs=-1, metavar="NAME=DEMOS...")
@click.option("--seeds", default=5, show_default=True)
@click.option("--noise", "conditions", multiple=True, default=CONDITIONS, metavar="KIND:RATE")
@click.option("--out", type=click.Path(path_type=Path), default=RESULTS)
def main(files: tuple[str, ...], seeds: int, conditions: tuple[str, ...], out: Path) -> None:
    results = pd.read_csv(out) if out.exists() else pd.DataFrame({"data": []})
    for name, _, path in (file.rpartition("=") for file in files):
        clean, data, rows = read_demonstrations(path), name or Path(path).stem, []
        for condition in conditions:
            kind, rate = condition.split(":")
            for seed in range(seeds):
                click.echo(f"{data}, {condition}, seed {seed}", err=True)
                noisy = corrupt(clean, kind, float(rate), seed)
                run = {"data": data, "noise": kind, "rate": float(rate), "seed": seed}
                run["realised_rate"] = (noisy.actions != clean.actions).mean()
                rows += [run | row for row in detections(clean, noisy, seed)]
        results = pd.concat([results[results["data"] != data], pd.DataFrame(rows)])
        with atomic_write(out) as file:
            results.to_csv(file, index=False, float_format="%.5g")


if __name__ == "__main__":
    main()
