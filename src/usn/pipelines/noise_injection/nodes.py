from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from usn.config.noise import KindSettings, NoiseSettings, breaks_transitions
from usn.errors import UsnError
from usn.pipelines.labels import recordings_digest

if TYPE_CHECKING:
    import pandas as pd

    from usn.demonstrations.value import Demonstrations


def inject_noise(
    demonstrations: "Demonstrations",
    settings: NoiseSettings,
    *,
    kind: str,
    cells: Sequence[tuple[float, int]],
    own_noise: Mapping[str, KindSettings] | None = None,
) -> tuple["pd.DataFrame", "pd.DataFrame"]:
    """A row of labels for each (rate, seed), and the confusion matrices in long form."""
    import numpy as np
    import pandas as pd

    from usn.noise.faulty import apply_noise
    from usn.noise.measures import confusion_matrix
    from usn.noise.recordings import build_noises, compact_labels

    noise = build_noises([kind], settings, own_noise)[kind]
    if breaks_transitions(noise) and demonstrations.frame_shape:
        raise UsnError(
            f"{kind} noise cannot be studied on stacked frames: each state would still be "
            "stacked from the clean recording. Choose another kind for this task."
        )
    label_sets, confusions = [], []
    for rate, seed in cells:
        faulty = apply_noise(demonstrations, noise, rate, seed)
        logged = compact_labels(faulty.demonstrations)
        labels, kept = (
            np.zeros(len(demonstrations), logged.dtype),
            np.zeros(len(demonstrations), bool),
        )
        labels[faulty.rows], kept[faulty.rows] = logged, True
        cell = {
            "noise": kind,
            "rate": rate,
            "seed": seed,
            "realised_rate": faulty.is_wrong.mean(),
        }
        label_sets.append(cell | {"labels": labels, "kept": kept})
        counts = confusion_matrix(faulty.true_actions, logged, demonstrations.n_actions)
        confusions += [
            cell | {"true_action": true, "label": label, "steps": count}
            for (true, label), count in np.ndenumerate(counts)
        ]
    tied = pd.DataFrame(label_sets).assign(recordings=recordings_digest(demonstrations))
    if all(map(np.all, tied["kept"])):
        tied = tied.drop(columns="kept")
    return tied, pd.DataFrame(confusions)
