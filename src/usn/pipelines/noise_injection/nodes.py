from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from usn.config.noise import NoiseSettings
from usn.config.registry import PluginSettings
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
    own_noise: Mapping[str, PluginSettings] | None = None,
) -> tuple["pd.DataFrame", "pd.DataFrame"]:
    """A row of labels for each (rate, seed), and the confusion matrices in long form."""
    import numpy as np
    import pandas as pd

    from usn.noise import confusion_matrix
    from usn.noise.recordings import build_noises, corrupt_recording

    actions, n_actions = demonstrations.actions, demonstrations.n_actions
    noise = build_noises([kind], settings, own_noise)[kind]
    label_sets, confusions = [], []
    for rate, seed in cells:
        labels = corrupt_recording(demonstrations, noise, rate, seed)
        cell = {
            "noise": kind,
            "rate": rate,
            "seed": seed,
            "realised_rate": (labels != actions).mean(),
        }
        label_sets.append(cell | {"labels": labels})
        confusions += [
            cell | {"true_action": true, "label": label, "steps": count}
            for (true, label), count in np.ndenumerate(confusion_matrix(actions, labels, n_actions))
        ]
    tied = pd.DataFrame(label_sets).assign(recordings=recordings_digest(demonstrations))
    return tied, pd.DataFrame(confusions)
