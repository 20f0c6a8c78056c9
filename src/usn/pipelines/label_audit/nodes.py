from typing import TYPE_CHECKING

from usn.config.study import AuditSettings
from usn.config.tasks import EnvironmentSettings
from usn.errors import UsnError
from usn.runtime.progress import console

if TYPE_CHECKING:
    import pandas as pd

    from usn.data.value import Demonstrations


def audit(
    demonstrations: "Demonstrations",
    settings: AuditSettings,
    environment: EnvironmentSettings | None = None,
    *,
    task: str,
) -> tuple["pd.DataFrame", "Demonstrations", str]:
    from usn.audit import audit_labels, render_report

    if settings.probe_steps and environment is None:
        raise UsnError(f"audit.probe_steps needs a simulator: give tasks.{task} an environment.")
    probe = environment if settings.probe_steps else None
    result = audit_labels(demonstrations, probe=probe, **settings.model_dump())
    for line in result.describe():
        console.print(f"{task}: {line}", markup=False)
    return result.table, result.relabelled, render_report(result)
