"""An audit for a person to read."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from usn.audit import tables
from usn.audit.cameras import check_source
from usn.audit.detectors import build_detectors
from usn.audit.detectors.base import Detector
from usn.audit.folder import Audit
from usn.audit.options import Options
from usn.audit.run import run
from usn.audit.thresholds import FALSE_ALARM_RATE
from usn.config.tasks import EnvironmentSettings
from usn.demonstrations.importing import as_demonstrations
from usn.repair.trusted import NONE_TRUSTED
from usn.repair.trusted_rows import locate_trusted
from usn.runtime.cluster import Cluster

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
    false_alarm_rate: float = FALSE_ALARM_RATE,
    detectors: Sequence[str | type[Detector]] = (),
    cameras: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    seed: int = 0,
) -> Audit:
    """Find and name the faults in a recording, and repair those that are safe to repair.

    Steps with no label are given one where the transition or the annotators tell it.
    Given nothing but the file, each action must be labelled right more often than not.
    `probe`, `assume_uniform_rate` and `latency` are for discrete actions.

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
        false_alarm_rate: the share of sound episodes that may have a wrong action reported.
        detectors: your own, as classes or import paths, to run beside the built-in ones.
        cameras: check the videos too, if the source is a folder that has any.
        workers: decode them on this many local Dask workers.
        scheduler: or on the workers of the Dask scheduler at this address.
    """
    cluster = Cluster(workers, scheduler)
    recorded = as_demonstrations(demonstrations, fill_missing=True)
    origins = recorded.current_origins()
    options = Options(
        trusted=NONE_TRUSTED if trusted is None else locate_trusted(trusted, recorded),
        probe=probe,
        probe_steps=0 if probe is None else probe_steps,
        assume_uniform_rate=assume_uniform_rate,
        shift=shift,
        latency=latency,
        false_alarm_rate=false_alarm_rate,
        seed=seed,
    )
    with closing(cluster):
        found = run(recorded, options, build_detectors(detectors))
        seen = check_source(found.screening, origins if cameras else (), cluster)
    every_fault = [*found.faults, *seen.faults]
    model, faults = found.model, tables.fault_table(recorded, every_fault)
    is_changed = tables.flagged_rows(recorded.actions, found.suggested)
    repair = {"changed": int(is_changed.sum()), "extra_information": str(options), "seed": seed}
    provenance = {**recorded.provenance, "relabelled": repair}
    scores = tables.episode_scores(recorded, found.suspicion, every_fault)
    return Audit(
        recorded=recorded,
        relabelled=tables.with_gaps(
            replace(recorded, actions=found.suggested, provenance=provenance), faults
        ),
        suspicion=found.suspicion,
        estimated_noise_rate=found.noise.rate,
        noise_interval=found.noise.interval,
        confusion=model.confusion,
        findings=(*found.findings, *seen.findings),
        extra_information=str(options),
        proposed_rows=model.propose_rows(PROPOSED_ROWS),
        faults=faults,
        fixes=tables.fix_table(recorded, every_fault, faults["id"]),
        conversions=tables.conversion_table(recorded, every_fault, faults["id"]),
        episodes=tables.episode_table(recorded, scores, faults),
        reliability=found.reliability,
        predictability=model.predictability,
        channels=model.channel_table(),
        cameras=seen.cameras,
        origins=origins,
        probabilities=found.probabilities,
        annotators=model.annotator_table(),
        answered_rows=options.trusted.rows if recorded.has_blanks else np.empty(0, np.int64),
    )
