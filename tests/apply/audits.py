"""Audit folders whose faults the tests choose, so that no model has to be trained."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner

from usn.cli import main
from usn.demonstrations import write_demonstrations
from usn.demonstrations.importing import read_or_import
from usn.repair.audit_folder import encode_origins


def run(line):
    return CliRunner().invoke(main, line.split(), catch_exceptions=False)


def read(source, folder, options):
    recorded = read_or_import(source, **options).demonstrations
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "source.json").write_text(encode_origins(recorded.origins, folder))
    return recorded


def audit(sources, faults, folder="audit", **options):
    """A fault is (kind, applied, fix). A fix is every step's label, or some by their positions."""
    folder = Path(folder)
    paths = [Path(path) for path in (sources if isinstance(sources, list) else [sources])]
    recorded = read(paths, folder, options)
    steps = pd.DataFrame(
        {"episode": recorded.episodes, "step": recorded.steps, "action": recorded.actions}
    )
    suggested, fixes = recorded.actions.copy(), [steps[:0].assign(id=0)]
    for number, (_, applied, fix) in enumerate(faults):
        fix = pd.Series(fix, dtype=np.int64)
        fix = fix[fix != recorded.actions[fix.index.astype(int)]]
        fixes.append(steps.loc[fix.index].assign(id=number, action=fix))
        if applied:
            suggested[fix.index.astype(int)] = fix
    steps.assign(suggested_action=suggested).to_parquet(folder / "audit.parquet")
    write_demonstrations(replace(recorded, actions=suggested), folder / "relabelled.parquet")
    pd.concat(fixes).to_parquet(folder / "fixes.parquet", index=False)
    listed = pd.DataFrame([fault[:2] for fault in faults], columns=["kind", "applied"])
    listed.assign(episode=0).to_csv(folder / "faults.csv", index_label="id")
    return recorded


def continuous_audit(source, faults, folder="audit", **options):
    """A fault is (kind, applied, fix). A fix is every step's action, or {(row, channel): value}.

    That of an idle fault is its (episode, start, stop).
    """
    folder = Path(folder)
    recorded = read(source, folder, options)
    steps = pd.DataFrame({"episode": recorded.episodes, "step": recorded.steps})
    suggested, listed, fixes = recorded.actions.copy(), [], []
    for number, (kind, applied, fix) in enumerate(faults):
        span, fix = (fix, {}) if kind == "idle" else ((None, None, None), fix)
        listed.append((number, kind, applied, *span))
        if not isinstance(fix, dict):
            fix = {tuple(at): fix[tuple(at)] for at in np.argwhere(fix != recorded.actions)}
        for (row, channel), value in fix.items():
            fixes.append((number, *steps.loc[row], channel, float(value)))
            suggested[row, channel] = value if applied else suggested[row, channel]
    lists = {"action": recorded.actions.tolist(), "suggested_action": suggested.tolist()}
    steps.assign(**lists).to_parquet(folder / "audit.parquet")
    write_demonstrations(replace(recorded, actions=suggested), folder / "relabelled.parquet")
    fixes = pd.DataFrame(fixes, columns=["id", "episode", "step", "channel", "action"])
    fixes.to_parquet(folder / "fixes.parquet", index=False)
    listed = pd.DataFrame(listed, columns=["id", "kind", "applied", "episode", "start", "stop"])
    listed.to_csv(folder / "faults.csv", index=False)
    return recorded
