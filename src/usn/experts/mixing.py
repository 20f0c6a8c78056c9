"""One recording from an expert and its weaker checkpoints."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from usn.config.tasks import RecordingSettings
from usn.data.joining import end_to_end
from usn.data.value import Demonstrations
from usn.environments.factory import Task
from usn.environments.recording import record
from usn.errors import UsnError
from usn.experts.acting import ExpertSource
from usn.policies.policy import PolicyStack


def record_mixed(
    expert: ExpertSource, task: Task, recording: RecordingSettings, seeds: Sequence[int]
) -> Demonstrations:
    """The expert's episodes come first. `demonstrators` says who played each step."""
    if not isinstance(expert, PolicyStack) or len(expert) < 2:
        raise UsnError(
            "recording.weaker needs an expert that usn trained, and kept checkpoints of."
        )
    unit, others = "episodes" if recording.episodes else "steps", len(expert) - 1
    shares = [0, 1 - recording.weaker, *[recording.weaker / others] * others]
    sizes = np.diff(np.rint(np.cumsum(shares) * getattr(recording, unit)).astype(int))
    parts: list[Demonstrations] = []
    for member in np.flatnonzero(sizes).tolist():
        own = recording.model_copy(update={unit: int(sizes[member])})
        played = sum(part.n_episodes for part in parts)
        part = record(expert.member(member).labels, task, own, seeds[played:])
        steps = expert.description.members[member]["steps"]
        name = f"checkpoint at {steps:,} steps" if member else "expert"
        parts.append(replace(part, demonstrators=np.full(len(part), name, object)))
    return replace(end_to_end(parts), provenance={"recording": recording.model_dump()})
