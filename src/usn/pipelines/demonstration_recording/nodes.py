from dataclasses import replace
from typing import TYPE_CHECKING

from usn.config.tasks import EnvironmentSettings, RecordingSettings

if TYPE_CHECKING:
    from usn.data.value import Demonstrations
    from usn.policies.policy import PolicyStack


def record_expert(
    expert: "PolicyStack",
    environment: EnvironmentSettings,
    recording: RecordingSettings,
    *,
    number: int = 0,
) -> "Demonstrations":
    from usn.environments.fit import fit_task
    from usn.environments.recording import record

    task = fit_task(environment, expert.description, "the expert")
    recording = recording.model_copy(update={"seed": recording.seed + number})
    demonstrations = record(expert.member().labels, task, recording)
    origin = {
        key: value for key, value in expert.description.provenance.items() if key != "history"
    }
    return replace(demonstrations, provenance={**demonstrations.provenance, **origin})
