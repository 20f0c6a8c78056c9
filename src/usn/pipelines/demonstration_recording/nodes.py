from dataclasses import replace
from typing import TYPE_CHECKING

from usn.config.tasks import EnvironmentSettings, RecordingSettings

if TYPE_CHECKING:
    from usn.data.value import Demonstrations
    from usn.experts.acting import ExpertSource


def record_expert(
    expert: "ExpertSource",
    environment: EnvironmentSettings,
    recording: RecordingSettings,
    *,
    number: int = 0,
) -> "Demonstrations":
    from usn.environments.filming import film
    from usn.environments.recording import record
    from usn.experts.acting import actor_of, open_expert, origin_of, task_of_expert
    from usn.experts.mixing import record_mixed
    from usn.runtime.seeds import episode_seeds

    task = task_of_expert(expert, environment)
    recording = recording.model_copy(update={"seed": recording.seed + number})
    seeds = episode_seeds("recording", recording.seed)
    if recording.weaker:
        demonstrations = record_mixed(expert, task, recording, seeds)
    else:
        demonstrations = record(actor_of(open_expert(expert, task)), task, recording, seeds)
    if task.observation_space.is_ram and environment != environment.from_ram():
        demonstrations = film(demonstrations, seeds, environment)
    return replace(demonstrations, provenance={**demonstrations.provenance, **origin_of(expert)})
