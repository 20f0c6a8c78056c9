"""The labels that a method's `repair` gives it."""

from collections.abc import Callable

import numpy as np

from usn.audit.detectors import build_detectors
from usn.audit.options import Options
from usn.audit.run import run
from usn.config.methods import RepairSettings
from usn.config.tasks import EnvironmentSettings
from usn.data.value import Demonstrations


def repair_by(
    settings: RepairSettings,
    recorded: Demonstrations,
    simulator: EnvironmentSettings | None,
    seed: int,
    ask: Callable[[np.ndarray], np.ndarray] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """The labels, and the estimated accuracy of each annotator that there is."""
    if settings.by != "audit":
        from usn.audit.peers import PEERS

        return PEERS[settings.by](recorded, seed)
    options = Options(
        ask=ask,
        rows_to_ask=settings.trusted_rows,
        probe=simulator,
        probe_steps=settings.probe_steps,
        assume_uniform_rate=settings.assume_uniform_rate,
        seed=seed,
    )
    found = run(recorded, options, build_detectors())
    table = found.model.annotator_table()
    return found.suggested, np.empty(0) if table is None else table["accuracy"].to_numpy()
