from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from usn.errors import UsnError
from usn.noise.kinds.state_dependent import NoiseSettings
from usn.noise.registry import KindSettings, breaks_transitions
from usn.pipelines.labels import recordings_digest

if TYPE_CHECKING:
    import pandas as pd

    from usn.data.value import Demonstrations
    from usn.noise.faulty import FaultyRecording

# A cell's columns in the table of labels, and its rows in the table of what went wrong.
CellTables = tuple[dict[str, Any], list[dict[str, Any]]]


def inject_noise(
    demonstrations: "Demonstrations",
    settings: NoiseSettings,
    *,
    kind: str,
    cells: Sequence[tuple[float, int]],
    own_noise: Mapping[str, KindSettings] | None = None,
) -> tuple["pd.DataFrame", "pd.DataFrame"]:
    """A row of labels for each (rate, seed), and the confusion matrices in long form.

    Continuous actions have no such matrix, and get each channel's error in its place.
    """
    import numpy as np
    import pandas as pd

    from usn.noise.applying import apply_noise
    from usn.noise.recordings import build_noises

    demonstrations.require_labels("a study, which takes the recorded actions for the truth,")
    noise = build_noises([kind], settings, own_noise, demonstrations.is_continuous)[kind]
    if breaks_transitions(noise) and demonstrations.frame_shape:
        raise UsnError(
            f"{kind} noise cannot be studied on stacked frames: each state would still be "
            "stacked from the clean recording. Choose another kind for this task."
        )
    tabulate = _continuous_tables if demonstrations.is_continuous else _discrete_tables
    label_sets, confusions = [], []
    for rate, seed in cells:
        faulty = apply_noise(demonstrations, noise, rate, seed)
        cell = {
            "noise": kind,
            "rate": rate,
            "seed": seed,
            "realised_rate": faulty.is_wrong.mean(),
        }
        labels, errors = tabulate(faulty, demonstrations)
        label_sets.append(cell | labels)
        confusions += [cell | row for row in errors]
    tied = pd.DataFrame(label_sets).assign(recordings=recordings_digest(demonstrations))
    common = np.result_type(*{own.dtype for own in tied["labels"]})  # Only blanks need a sign.
    tied["labels"] = [own.astype(common, copy=False) for own in tied["labels"]]
    if "kept" in tied and all(map(np.all, tied["kept"])):
        tied = tied.drop(columns="kept")
    return tied, pd.DataFrame(confusions)


def _discrete_tables(faulty: "FaultyRecording", clean: "Demonstrations") -> CellTables:
    import numpy as np

    from usn.noise.measures import confusion_matrix
    from usn.noise.recordings import compact_labels

    logged = compact_labels(faulty.demonstrations)
    labels, kept = np.zeros(len(clean), logged.dtype), np.zeros(len(clean), bool)
    labels[faulty.rows], kept[faulty.rows] = logged, True
    counts = confusion_matrix(faulty.true_actions, logged, clean.n_actions)
    votes = faulty.demonstrations.annotations
    annotated = {"annotations": votes.labels.ravel()} if votes else {}
    return {"labels": labels, "kept": kept, **annotated}, [
        {"true_action": true, "label": label, "steps": count}
        for (true, label), count in np.ndenumerate(counts)
    ]


def _continuous_tables(faulty: "FaultyRecording", clean: "Demonstrations") -> CellTables:
    from usn.noise.recordings import compact_labels
    from usn.spaces.comparing import channel_rmse, rmse

    logged, true = faulty.demonstrations.actions, faulty.true_actions
    labels = {
        "label_rmse": rmse(logged, true),
        "labels": compact_labels(faulty.demonstrations).ravel(),
        "rows": faulty.rows.astype("int32"),
        "is_added": faulty.is_added,
    }
    errors = clean.label_names, (logged != true).sum(axis=0), channel_rmse(logged, true)
    return labels, [
        {"channel": name, "wrong_steps": count, "rmse": error}
        for name, count, error in zip(*errors, strict=True)
    ]
