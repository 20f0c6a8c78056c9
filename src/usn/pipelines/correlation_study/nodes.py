from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from usn.config.methods import MethodSettings
from usn.config.study import CorrelationSettings
from usn.config.tasks import EnvironmentSettings
from usn.noise.kinds.state_dependent import NoiseSettings
from usn.noise.registry import KindSettings
from usn.runtime.checkpoints import current_checkpoint

if TYPE_CHECKING:
    import pandas as pd

    from usn.data.value import Demonstrations
    from usn.experts.acting import ExpertSource


def measure_clean_models(
    demonstrations: "Demonstrations",
    settings: CorrelationSettings,
    noise: NoiseSettings,
    device: str,
    method: MethodSettings,
    environment: EnvironmentSettings | None = None,
    expert: "ExpertSource | None" = None,
    *,
    task: str,
    name: str,
    kinds: Sequence[str],
    task_changes: dict[str, Any],
    own_noise: Mapping[str, KindSettings] | None = None,
) -> "pd.DataFrame":
    from usn.analysis.correlation.trends import Trends
    from usn.noise.recordings import build_noises

    method = method.with_changes(task_changes)
    trends = Trends(
        demonstrations,
        settings,
        build_noises(kinds, noise, own_noise, demonstrations.is_continuous),
        environment,
        expert,
    )
    return _of_task(task, trends.measure(name, method, device, current_checkpoint()))


def detect_wrong_labels(
    demonstrations: "Demonstrations",
    settings: CorrelationSettings,
    noise: NoiseSettings,
    device: str,
    method: MethodSettings,
    *,
    task: str,
    kinds: Sequence[str],
    task_changes: dict[str, Any],
    own_noise: Mapping[str, KindSettings] | None = None,
) -> list["pd.DataFrame"]:
    from usn.analysis.correlation import detection
    from usn.noise.recordings import build_noises

    method = method.with_changes(task_changes)
    tables = detection.detect_wrong_labels(
        demonstrations,
        settings,
        build_noises(kinds, noise, own_noise, demonstrations.is_continuous),
        method,
        device,
        current_checkpoint(),
    )
    return [_of_task(task, table) for table in tables]


def _of_task(task: str, table: "pd.DataFrame") -> "pd.DataFrame":
    return table.assign(task=task)[["task", *table.columns]]
