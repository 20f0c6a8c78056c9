from dataclasses import replace
from typing import TYPE_CHECKING

from usn.config.tasks import EnvironmentSettings, RecordingSettings

if TYPE_CHECKING:
    from usn.demonstrations.value import Demonstrations
    from usn.policies.policy import PolicyStack


def record_expert(
    expert: "PolicyStack", environment: EnvironmentSettings, recording: RecordingSettings
) -> "Demonstrations":
    from usn.environments.factory import describe_task
    from usn.environments.fit import check_fit
    from usn.environments.recording import record

    check_fit("the expert", expert.description, describe_task(environment.id, environment.kwargs))
    demonstrations = record(expert.member().predict, environment, recording)
    origin = {
        key: value for key, value in expert.description.provenance.items() if key != "history"
    }
    return replace(demonstrations, provenance={**demonstrations.provenance, **origin})
