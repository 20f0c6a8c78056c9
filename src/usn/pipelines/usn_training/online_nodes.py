from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from usn.config.adversarial import AdversarialSettings
from usn.config.methods import MethodSettings
from usn.config.tasks import EnvironmentSettings
from usn.noise.kinds.state_dependent import NoiseSettings
from usn.noise.registry import KindSettings
from usn.pipelines.labels import check_labels_belong
from usn.pipelines.usn_training.nodes import members_of, place_in_study
from usn.runtime.checkpoints import current_checkpoint

if TYPE_CHECKING:
    import pandas as pd

    from usn.data.value import Demonstrations
    from usn.policies.policy import Policy, PolicyStack


def train_online(
    demonstrations: "Demonstrations",
    labels: "pd.DataFrame",
    settings: MethodSettings,
    device: str,
    environment: EnvironmentSettings,
    noise: NoiseSettings,
    clones: "PolicyStack | None" = None,
    *,
    task: str,
    method: str,
    task_changes: dict[str, Any],
    own_noise: Mapping[str, KindSettings] | None = None,
) -> tuple["PolicyStack", "pd.DataFrame"]:
    """The adversarial phase. The noise and the true returns stay here, outside the learner."""
    from usn.api.online import train_in_simulator
    from usn.environments.evaluation import evaluation_scores
    from usn.environments.fit import fit_task
    from usn.environments.rollouts import Simulator
    from usn.noise.recordings import build_noises, live_noise

    check_labels_belong(labels, demonstrations)
    settings = settings.with_changes(task_changes)
    assert isinstance(settings.learner, AdversarialSettings)
    episodes, cells = settings.learner.curve_episodes, list(labels.itertuples())
    live = None
    if settings.learner.agent_noise != "none":
        noises = build_noises(set(labels["noise"]), noise, own_noise)
        live = [live_noise(demonstrations, noises[c.noise], c.rate, int(c.seed)) for c in cells]
    with Simulator(fit_task(environment, demonstrations, "the recording"), episodes) as simulator:

        def monitor(policy: "Policy", seed: int) -> float:
            return float(evaluation_scores(simulator, policy.labels, seed, episodes).returns.mean())

        trained = train_in_simulator(
            demonstrations,
            members_of(labels),
            settings,
            simulator.task,
            clones,
            noise=live,
            monitor=monitor,
            device=device,
            checkpoint=current_checkpoint(),
            title=f"Training {len(labels)} x {method} online on {task}",
        )
    identity = {"task": task, "method": method, "extra_information": settings.extra_information}
    return place_in_study(trained.policies, labels, identity), trained.curves
