from dataclasses import replace
from typing import TYPE_CHECKING

from usn.config.methods import RepairSettings
from usn.config.tasks import EnvironmentSettings
from usn.pipelines.labels import check_labels_belong
from usn.progress import progress_bar

if TYPE_CHECKING:
    import pandas as pd

    from usn.demonstrations.value import Demonstrations


def repair(
    demonstrations: "Demonstrations",
    labels: "pd.DataFrame",
    *,
    settings: RepairSettings,
    simulator: EnvironmentSettings | None,
) -> "pd.DataFrame":
    """Repair each row of labels, then score the repair against the true actions."""
    import pandas as pd

    from usn.audit import repair_labels

    check_labels_belong(labels, demonstrations)
    truth = demonstrations.actions
    rows = []
    with progress_bar("Repairing labels", len(labels)) as advance:
        for row in labels.to_dict("records"):
            noisy = row["labels"]
            repaired = repair_labels(
                replace(demonstrations, actions=noisy.astype(truth.dtype), rewards=None),
                ask=truth.__getitem__ if settings.trusted_rows else None,
                probe=simulator,
                seed=row["seed"],
                **settings.model_dump(),
            )
            changed, wrong = repaired != noisy, noisy != truth
            found, occurring = (changed & wrong).sum(), changed.sum() + wrong.sum()
            scores = {
                "changed_share": changed.mean(),
                "repaired_rate": (repaired != truth).mean(),
                "repair_f1": 2 * found / occurring if wrong.any() else None,
            }
            rows.append(row | scores | {"labels": repaired.astype(noisy.dtype)})
            advance()
    return pd.DataFrame(rows)
