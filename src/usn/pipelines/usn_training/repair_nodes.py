from dataclasses import replace
from typing import TYPE_CHECKING

from usn.config.methods import RepairSettings
from usn.config.tasks import EnvironmentSettings
from usn.pipelines.labels import check_labels_belong
from usn.runtime.checkpoints import current_checkpoint
from usn.runtime.progress import progress_bar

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
    import numpy as np
    import torch

    from usn.audit.repair import repair_labels

    check_labels_belong(labels, demonstrations)
    truth, checkpoint = demonstrations.actions, current_checkpoint()
    done = (checkpoint.load() or {}).get("done", [])
    with progress_bar("Repairing labels", len(labels), len(done)) as advance:
        for row in labels.iloc[len(done) :].itertuples():
            suggested = repair_labels(
                replace(demonstrations, actions=row.labels.astype(truth.dtype), rewards=None),
                ask=truth.__getitem__ if settings.trusted_rows else None,
                probe=simulator,
                seed=int(row.seed),
                **settings.model_dump(),
            )
            done.append(torch.from_numpy(suggested.astype(row.labels.dtype)))
            advance()
            if checkpoint.is_due():
                checkpoint.save({"done": done})

    noisy, repaired = np.stack(labels["labels"].tolist()), torch.stack(done).numpy()
    changed, wrong = repaired != noisy, noisy != truth
    f1 = 2 * (changed & wrong).sum(1) / np.maximum(changed.sum(1) + wrong.sum(1), 1)
    return labels.assign(
        labels=list(repaired),
        changed_share=changed.mean(1),
        repaired_rate=(repaired != truth).mean(1),
        repair_f1=np.where(wrong.any(1), f1, np.nan),
    )
