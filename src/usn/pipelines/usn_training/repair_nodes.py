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
        import numpy as np

        from usn.data.annotations import Annotations

        logged, votes = logged_labels(cell).astype(demonstrations.actions.dtype), None
        if (given := _votes(cell)) is not None:
            # The stored labels are their majority vote, which the user's file would not have.
            logged, votes = (
                np.full(len(given), -1),
                Annotations(tuple(map(str, range(given.shape[1]))), given),
            )
        return replace(demonstrations, actions=logged, has_blanks=True, annotations=votes)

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
    import pandas as pd
    import torch

    from usn.api.repairing import repair_by

    check_labels_belong(labels, clean)
    cells, checkpoint = list(labels.itertuples()), current_checkpoint()
    saved = checkpoint.load() or {}
    done, estimates = saved.get("done", []), saved.get("estimates", [])
    with progress_bar("Repairing labels", len(cells), len(done)) as advance:
        for cell in cells[len(done) :]:
            ask = clean.actions[kept_rows(cell)].__getitem__ if settings.trusted_rows else None
            logged = replace(as_logged(cell), rewards=None)
            suggested, accuracies = repair_by(settings, logged, simulator, int(cell.seed), ask)
            done.append(torch.from_numpy(stored_labels(cell, suggested)))
            estimates.append(accuracies.tolist())
            advance()
            if checkpoint.is_due():
                checkpoint.save({"done": done, "estimates": estimates})

    repaired = [suggested.numpy() for suggested in done]
    scores = [
        _scores(cell, logged_labels(cell, own), clean) | _annotator_scores(cell, accuracies, clean)
        for cell, own, accuracies in zip(cells, repaired, estimates, strict=True)
    ]
    return labels.assign(labels=repaired, **pd.DataFrame(scores).to_dict("list"))


def _votes(cell: Any) -> "np.ndarray | None":
    """(N, annotators). A cell at rate 0 has none."""
    import numpy as np

    stored = getattr(cell, "annotations", None)
    return stored.reshape(len(cell.labels), -1) if isinstance(stored, np.ndarray) else None


def _annotator_scores(
    cell: Any, estimates: list[float], clean: "Demonstrations"
) -> dict[str, float]:
    if (votes := _votes(cell)) is None:
        return {}
    accuracies = (votes == clean.actions[:, None]).sum(axis=0) / (votes >= 0).sum(axis=0)
    return {"annotator_accuracy_error": abs(accuracies - estimates).max()}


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
        left |= {"blank_rate": (repaired < 0).mean()} if (logged < 0).any() else {}
    changed, wrong = rows_that_differ(repaired, logged), rows_that_differ(logged, truth)
    flagged = changed.sum() + wrong.sum()
    return {
        "changed_share": changed.mean(),
        **left,
        "repair_f1": 2 * (changed & wrong).sum() / flagged if wrong.any() else nan,
    }
