from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from usn.config.methods import MethodSettings
from usn.config.noise import NoiseKind, NoiseSettings
from usn.config.study import CorrelationSettings
from usn.config.tasks import EnvironmentSettings
from usn.runtime.checkpoints import current_checkpoint

if TYPE_CHECKING:
    import pandas as pd

    from usn.demonstrations.value import Demonstrations
    from usn.policies.policy import PolicyStack


def measure_clean_models(
    demonstrations: "Demonstrations",
    settings: CorrelationSettings,
    noise: NoiseSettings,
    device: str,
    method: MethodSettings,
    environment: EnvironmentSettings | None = None,
    expert: "PolicyStack | None" = None,
    *,
    task: str,
    name: str,
    kinds: Sequence[NoiseKind],
    task_changes: dict[str, Any],
) -> "pd.DataFrame":
    from usn.analysis.correlation.trends import Trends

    method = method.with_changes(task_changes)
    trends = Trends(demonstrations, settings, kinds, noise, environment, expert)
    return _of_task(task, trends.measure(name, method, device, current_checkpoint()))


def detect_wrong_labels(
    demonstrations: "Demonstrations",
    settings: CorrelationSettings,
    noise: NoiseSettings,
    device: str,
    method: MethodSettings,
    *,
    task: str,
    kinds: Sequence[NoiseKind],
    task_changes: dict[str, Any],
) -> list["pd.DataFrame"]:
    from usn.analysis.correlation import detection

    method = method.with_changes(task_changes)
    tables = detection.detect_wrong_labels(
        demonstrations, settings, kinds, noise, method, device, current_checkpoint()
    )
    return [_of_task(task, table) for table in tables]


def _of_task(task: str, table: "pd.DataFrame") -> "pd.DataFrame":
    return table.assign(task=task)[["task", *table.columns]]
