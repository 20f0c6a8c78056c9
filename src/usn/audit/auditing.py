"""An audit for a person to read."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from usn.audit import tables
from usn.audit.continuous.auditing import audit_channels
from usn.audit.continuous.judging import refuse
from usn.audit.extras import Extras
from usn.audit.faults import apply_fixes
from usn.audit.fitting import Effort
from usn.audit.folder import Audit
from usn.audit.judging import judge
from usn.audit.limits import check_size
from usn.audit.proposals import propose_rows
from usn.audit.subject import Timing, read_subject
from usn.config.tasks import EnvironmentSettings
from usn.demonstrations.importing import as_demonstrations
from usn.repair.trusted_rows import locate_trusted

AUDIT_EFFORT = Effort(folds=5, updates=1200)
PROPOSED_ROWS = 200


def audit_labels(
    demonstrations: Any,
    *,
    trusted: pd.DataFrame | None = None,
    probe: EnvironmentSettings | None = None,
    probe_steps: int = 10_000,
    assume_uniform_rate: bool = False,
    shift: int = 0,
    latency: int = 0,
    seed: int = 0,
) -> Audit:
    """Find, name and repair the faults in the labels, by the transitions that followed them.

    Given nothing but the file, each action must be labelled right more often than not.
    Continuous actions take only `trusted`, `shift` and `seed`.

    Args:
        demonstrations: those, or anything that `import_demonstrations` reads with no options.
        trusted: a table of source_episode, step and true action, as a number or a name.
        probe: a simulator of the recorded task, in which `probe_steps` steps are taken.
        assume_uniform_rate: in place of those, name the actions by assuming that a label is
            right equally often in every state and for every action.
        shift: the logger wrote every label this many rows late, or early if it is negative.
            The column is moved back before it is judged.
        latency: an action takes this many rows to show in the states. Each label is judged by that
            later transition, and stays in its row.
    """
    demonstrations = as_demonstrations(demonstrations)
    timing = Timing(shift, latency)
    timing.check_against(demonstrations)
    if demonstrations.is_continuous:
        refuse(probe=probe, assume_uniform_rate=assume_uniform_rate, latency=latency)
        return audit_channels(demonstrations, trusted, shift, seed)
    check_size(len(demonstrations), demonstrations.n_actions)
    steps = 0 if probe is None else probe_steps
    extras = Extras(probe=probe, probe_steps=steps, assume_uniform_rate=assume_uniform_rate)
    if trusted is not None:
        rows, actions, is_sample = locate_trusted(trusted, demonstrations)
        extras = replace(
            extras, trusted_rows=rows, trusted_actions=actions, corrections=rows[~is_sample]
        )
    extras.check_against(demonstrations)
    subject = read_subject(demonstrations, timing, AUDIT_EFFORT, not steps, seed)
    verdict = judge(subject, extras, AUDIT_EFFORT, seed)

    labels, probabilities = demonstrations.actions.astype(np.int64), verdict.probabilities
    suggested = apply_fixes(labels, verdict.faults)
    suspicion = (1 - probabilities[np.arange(len(labels)), labels].astype(np.float64)).clip(0, 1)
    faults = tables.fault_table(demonstrations, verdict.faults)
    changed = int((suggested != labels).sum())
    repair = {"changed": changed, "extra_information": str(extras), "seed": seed}
    provenance = {**demonstrations.provenance, "relabelled": repair}
    unchecked = np.setdiff1d(subject.rows, extras.trusted_rows)
    size = demonstrations.n_actions
    return Audit(
        table=tables.row_table(demonstrations, suggested, suspicion),
        estimated_noise_rate=verdict.noise.rate,
        confusion=np.stack([np.bincount(labels, column, size) for column in probabilities.T]),
        findings=tuple(verdict.findings),
        extra_information=str(extras),
        relabelled=replace(demonstrations, actions=suggested, provenance=provenance),
        proposed_rows=propose_rows(subject.features, unchecked, PROPOSED_ROWS, seed),
        faults=faults,
        fixes=tables.fix_table(demonstrations, verdict.faults, faults["id"]),
        episodes=tables.episode_table(
            demonstrations, np.bincount(demonstrations.episodes, suspicion), faults
        ),
        reliability=verdict.reliability,
        predictability=verdict.predictability,
        noise_interval=verdict.noise.interval,
        channels=None,
        origins=demonstrations.current_origins(),
    )
