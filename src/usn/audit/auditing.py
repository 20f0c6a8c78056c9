"""An audit for a person to read."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from usn.audit.judging import Effort, Extras, Judge
from usn.audit.proposals import propose_rows
from usn.audit.result import Audit
from usn.config.tasks import EnvironmentSettings
from usn.formats.any_source import as_demonstrations
from usn.formats.trusted_rows import locate_trusted

AUDIT_EFFORT = Effort(folds=5, updates=1200)
PROPOSED_ROWS = 200

_NO_ROWS = np.empty(0, np.int64)


def audit_labels(
    demonstrations: Any,
    *,
    trusted: pd.DataFrame | None = None,
    probe: EnvironmentSettings | None = None,
    probe_steps: int = 10_000,
    assume_uniform_rate: bool = False,
    seed: int = 0,
) -> Audit:
    """Score every label out-of-fold by the transition that followed it.

    Given nothing but the file, each action must be labelled right more often than not.

    Args:
        demonstrations: those, or anything that `import_demonstrations` reads with no options.
        trusted: a table of episode, step and true action, as a number or a name.
        probe: a simulator of the recorded task, in which `probe_steps` steps are taken.
        assume_uniform_rate: in place of those, name the actions by assuming that a label is
            right equally often in every state and for every action.
    """
    demonstrations = as_demonstrations(demonstrations)
    rows, actions = (
        (_NO_ROWS, _NO_ROWS) if trusted is None else locate_trusted(trusted, demonstrations)
    )
    extras = Extras(rows, actions, probe, 0 if probe is None else probe_steps, assume_uniform_rate)
    judge = Judge(demonstrations, AUDIT_EFFORT, seed)
    verdict = judge.verdict(extras)

    labels, chances = demonstrations.actions.astype(np.int64), verdict.chances.astype(np.float64)
    suggested = chances.argmax(axis=1)
    suspicion = (1 - chances[np.arange(len(labels)), labels]).clip(0, 1)
    table = pd.DataFrame(
        {
            "episode": demonstrations.episodes,
            "step": demonstrations.steps,
            "action": labels,
            "suggested_action": suggested,
            "suspicion": suspicion,
            "flagged": suggested != labels,
        }
    )
    if demonstrations.source_rows is not None:
        table["source_row"] = demonstrations.source_rows
    if demonstrations.source_episodes is not None:
        table["source_episode"] = demonstrations.source_episodes[demonstrations.episodes]
    size = demonstrations.n_actions
    repair = {
        "changed": int(table["flagged"].sum()),
        "extra_information": str(extras),
        "seed": seed,
    }
    provenance = {**demonstrations.provenance, "relabelled": repair}
    unchecked = np.setdiff1d(judge.rows, extras.trusted_rows)
    return Audit(
        table=table,
        estimated_noise_rate=float(suspicion.mean()) if verdict.is_judged else np.nan,
        confusion=np.stack([np.bincount(labels, chance, size) for chance in chances.T]),
        findings=tuple(verdict.findings),
        extra_information=str(extras),
        relabelled=replace(demonstrations, actions=suggested, provenance=provenance),
        proposed_rows=propose_rows(judge.features, unchecked, PROPOSED_ROWS, seed),
    )
