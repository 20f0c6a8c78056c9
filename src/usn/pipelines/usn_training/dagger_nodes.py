from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from usn.config.methods import MethodSettings
from usn.config.tasks import EnvironmentSettings
from usn.noise.kinds.state_dependent import NoiseSettings
from usn.noise.registry import KindSettings
from usn.pipelines.labels import check_labels_belong
from usn.pipelines.usn_training.nodes import members_of, place_in_study
from usn.runtime.checkpoints import current_checkpoint

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from usn.data.value import Demonstrations
    from usn.experts.acting import ExpertSource
    from usn.policies.policy import PolicyStack


def train_dagger(
    demonstrations: "Demonstrations",
    labels: "pd.DataFrame",
    settings: MethodSettings,
    device: str,
    environment: EnvironmentSettings,
    noise: NoiseSettings,
    clones: "PolicyStack",
    expert: "ExpertSource",
    *,
    task: str,
    method: str,
    task_changes: dict[str, Any],
    own_noise: Mapping[str, KindSettings] | None = None,
) -> tuple["PolicyStack", "pd.DataFrame"]:
    """The expert and the noise stay here. The learner sees only what a noisy labeller answers."""
    from usn.api.offline import named_after
    from usn.environments.fit import fit_task
    from usn.experts.acting import label_recording, open_expert
    from usn.learners import dagger
    from usn.learners.data import Transitions
    from usn.noise.applying import apply_noise
    from usn.noise.recordings import build_noises

    check_labels_belong(labels, demonstrations)
    simulated = fit_task(environment, demonstrations, "the recording")
    settings, teacher = settings.with_changes(task_changes), open_expert(expert, simulated)
    noises = build_noises(set(labels["noise"]), noise, own_noise, demonstrations.is_continuous)

    def label(cell: Any, played: "Demonstrations") -> tuple["np.ndarray", "np.ndarray"]:
        """With the recording's own seed, so that the same kinds of mistake are made."""
        true = replace(played, actions=label_recording(teacher, played, int(cell.seed)))
        faulty = apply_noise(true, noises[cell.noise], cell.rate, int(cell.seed))
        return faulty.rows, faulty.demonstrations.actions

    trained = dagger.train_dagger(
        Transitions.of(demonstrations, with_successors=False),
        members_of(labels),
        settings,
        simulated,
        clones,
        [partial(label, cell) for cell in labels.itertuples()],
        device=device,
        checkpoint=current_checkpoint(),
        title=f"Training {len(labels)} x {method} on {task}",
    )
    identity = {"task": task, "method": method, "extra_information": settings.extra_information}
    policies = named_after(demonstrations, trained).policies
    return place_in_study(policies, labels, identity), trained.curves
