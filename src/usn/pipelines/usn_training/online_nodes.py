from typing import TYPE_CHECKING, Any

from usn.config.adversarial import AdversarialSettings
from usn.config.methods import MethodSettings
from usn.config.noise import NoiseSettings
from usn.config.tasks import EnvironmentSettings
from usn.pipelines.labels import check_labels_belong
from usn.pipelines.usn_training.nodes import place_in_study
from usn.runtime.checkpoints import current_checkpoint

if TYPE_CHECKING:
    import pandas as pd

    from usn.demonstrations.value import Demonstrations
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
) -> tuple["PolicyStack", "pd.DataFrame"]:
    """The adversarial phase. The noise and the true returns stay here, outside the learner."""
    from usn.environments.evaluation import evaluation_returns
    from usn.environments.fit import check_fit
    from usn.environments.rollouts import Simulator
    from usn.learners.adversarial import training as adversarial
    from usn.learners.data import Member, Transitions
    from usn.noise.live import LiveNoise

    check_labels_belong(labels, demonstrations)
    settings = settings.with_changes(task_changes)
    assert isinstance(settings.learner, AdversarialSettings)
    episodes, cells = settings.learner.curve_episodes, list(labels.itertuples())
    recorded = demonstrations.observations, demonstrations.n_actions
    with Simulator(environment, episodes) as simulator:
        check_fit("the recording", demonstrations, simulator.task)

        def monitor(policy: "Policy", seed: int) -> float:
            return float(evaluation_returns(simulator, policy.predict, seed, episodes).mean())

        trained = adversarial.train_online(
            Transitions.of(demonstrations),
            [Member(int(cell.seed), cell.labels) for cell in cells],
            settings,
            environment,
            clones,
            noise=[LiveNoise(*recorded, c.noise, c.rate, int(c.seed), noise) for c in cells],
            monitor=monitor,
            device=device,
            checkpoint=current_checkpoint(),
            title=f"Training {len(labels)} x {method} online on {task}",
        )
    identity = {"task": task, "method": method, "extra_information": settings.extra_information}
    return place_in_study(trained.policies, demonstrations, labels, identity), trained.curves
