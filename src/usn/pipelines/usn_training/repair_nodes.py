from collections.abc import Callable
from dataclasses import replace
from math import nan
from typing import TYPE_CHECKING, Any

from usn.config.methods import RepairSettings
from usn.config.tasks import EnvironmentSettings
from usn.pipelines.labels import check_labels_belong, kept_rows, logged_labels, stored_labels
from usn.runtime.checkpoints import current_checkpoint
from usn.runtime.progress import progress_bar

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from usn.data.value import Demonstrations


def repair(
    demonstrations: "Demonstrations",
    labels: "pd.DataFrame",
    *,
    settings: RepairSettings,
    simulator: EnvironmentSettings | None,
    start: int | None = None,
    stop: int | None = None,
) -> "pd.DataFrame":
    """Repair each of these rows of labels, then score the repair against the true actions."""

    def as_logged(cell: Any) -> "Demonstrations":
        return replace(
            demonstrations, actions=logged_labels(cell).astype(demonstrations.actions.dtype)
        )

    return repair_each(demonstrations, labels[start:stop], as_logged, settings, simulator)


def join_repairs(*pieces: "pd.DataFrame") -> "pd.DataFrame":
    import pandas as pd

    return pd.concat(pieces, ignore_index=True)


def repair_each(
    clean: "Demonstrations",
    labels: "pd.DataFrame",
    as_logged: Callable[[Any], "Demonstrations"],
    settings: RepairSettings,
    simulator: EnvironmentSettings | None,
) -> "pd.DataFrame":
    """`as_logged` gives the recording that a user would have, for one row of `labels`."""
    import torch

    from usn.audit.run import repair_labels

    check_labels_belong(labels, clean)
    cells, checkpoint = list(labels.itertuples()), current_checkpoint()
    done = (checkpoint.load() or {}).get("done", [])
    with progress_bar("Repairing labels", len(cells), len(done)) as advance:
        for cell in cells[len(done) :]:
            suggested = repair_labels(
                replace(as_logged(cell), rewards=None),
                ask=clean.actions[kept_rows(cell)].__getitem__ if settings.trusted_rows else None,
                probe=simulator,
                seed=int(cell.seed),
                **settings.model_dump(),
            )
            done.append(torch.from_numpy(stored_labels(cell, suggested)))
            advance()
            if checkpoint.is_due():
                checkpoint.save({"done": done})

    repaired = [suggested.numpy() for suggested in done]
    scores = [_scores(c, logged_labels(c, r), clean) for c, r in zip(cells, repaired, strict=True)]
    return labels.assign(labels=repaired, **{key: [s[key] for s in scores] for key in scores[0]})


def _scores(cell: Any, repaired: "np.ndarray", clean: "Demonstrations") -> dict[str, float]:
    from usn.spaces.comparing import rmse, rows_that_differ

    logged = logged_labels(cell)
    truth = clean.actions[kept_rows(cell)].astype(logged.dtype)
    if clean.is_continuous:
        truth[cell.is_added] = logged[cell.is_added]
        # A repaired number is seldom exactly the true one, so wrong rows are not counted.
        left = {"repaired_rmse": rmse(repaired, truth)}
    else:
        left = {"repaired_rate": (repaired != truth).mean()}
    changed, wrong = rows_that_differ(repaired, logged), rows_that_differ(logged, truth)
    flagged = changed.sum() + wrong.sum()
    return {
        "changed_share": changed.mean(),
        **left,
        "repair_f1": 2 * (changed & wrong).sum() / flagged if wrong.any() else nan,
    }
