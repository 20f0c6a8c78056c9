from collections.abc import Sequence
from typing import TYPE_CHECKING

from usn.checkpoints import current_checkpoint
from usn.config.methods import TrainingSettings
from usn.config.noise import NoiseKind, NoiseSettings
from usn.config.study import CorrelationSettings

if TYPE_CHECKING:
    import pandas as pd

    from usn.demonstrations.value import Demonstrations


def measure_clean_clones(
    demonstrations: "Demonstrations",
    settings: CorrelationSettings,
    noise: NoiseSettings,
    training: TrainingSettings,
    device: str,
    *,
    task: str,
    kinds: Sequence[NoiseKind],
) -> "pd.DataFrame":
    from usn.analysis.correlation import measure_against_noise

    measurements = measure_against_noise(
        demonstrations, kinds, settings, noise, training, device, current_checkpoint()
    )
    measurements.insert(0, "task", task)
    return measurements
