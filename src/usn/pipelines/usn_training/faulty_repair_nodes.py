"""Repair where the noise changed more than labels. Only this repair counts noise as its code."""

from typing import TYPE_CHECKING, Any

from usn.config.methods import RepairSettings
from usn.config.tasks import EnvironmentSettings
from usn.errors import UsnError
from usn.noise.registry import KindSettings
from usn.pipelines.labels import kept_rows, logged_labels
from usn.pipelines.usn_training.repair_nodes import repair_each

if TYPE_CHECKING:
    import pandas as pd

    from usn.data.value import Demonstrations


def repair(
    demonstrations: "Demonstrations",
    labels: "pd.DataFrame",
    *,
    settings: RepairSettings,
    simulator: EnvironmentSettings | None,
    noise: KindSettings,
    start: int | None = None,
    stop: int | None = None,
) -> "pd.DataFrame":
    """Only labels are stored, so each faulty recording is made again from its seed."""
    import numpy as np

    from usn.noise.applying import apply_noise
    from usn.noise.recordings import compact_labels
    from usn.noise.registry import build_noise

    built = build_noise(noise, demonstrations.is_continuous)

    def as_logged(cell: Any) -> "Demonstrations":
        faulty = apply_noise(demonstrations, built, cell.rate, int(cell.seed))
        rows, logged = kept_rows(cell), faulty.demonstrations
        if not (
            np.array_equal(rows, faulty.rows)
            and (logged_labels(cell) == compact_labels(logged)).all()
        ):
            raise UsnError(
                f"{cell.noise} noise no longer gives the stored labels. Run the noise_injection "
                "pipeline again; a noise of your own must draw only from its seed."
            )
        return logged

    return repair_each(demonstrations, labels[start:stop], as_logged, settings, simulator)
