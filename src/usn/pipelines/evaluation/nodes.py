from collections.abc import Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

from usn.config.study import EvaluationSettings
from usn.config.tasks import EnvironmentSettings
from usn.runtime.progress import progress_bar

if TYPE_CHECKING:
    import pandas as pd

    from usn.data.value import Demonstrations
    from usn.experts.acting import ExpertSource
    from usn.policies.policy import PolicyStack


def evaluate(
    policies: "PolicyStack",
    demonstrations: "Demonstrations",
    settings: EvaluationSettings,
    environment: EnvironmentSettings | None = None,
    expert: "ExpertSource | None" = None,
    clones: "PolicyStack | None" = None,
    *,
    encoder: dict[str, Any] | None = None,
) -> list["pd.DataFrame"]:
    """Each policy's scores, and its drift from the expert if there is one.

    The `clones` that an online method started from play the same episodes. A user's `encoder` is
    named so that a sweep counts its code as this node's.
    """
    from usn.analysis.scoring import score_stack
    from usn.environments.fit import fit_task
    from usn.environments.rollouts import Simulator
    from usn.experts.acting import open_expert

    task = environment and fit_task(environment, policies.description, "the policy")
    teacher = open_expert(expert, task) if expert and task else None
    with Simulator(task, settings.episodes) if task else nullcontext() as simulator:
        scores, drift = score_stack(
            policies, demonstrations, simulator, settings.episodes, teacher, clones
        )
    return [scores, drift] if expert else [scores]


def measure_references(
    demonstrations: "Demonstrations",
    settings: EvaluationSettings,
    environment: EnvironmentSettings | None = None,
    expert: "ExpertSource | None" = None,
    *,
    task: str,
    seeds: Sequence[int],
    number: int = 0,
) -> "pd.DataFrame":
    """The two ends of the normalised scale, on each seed's own evaluation episodes.

    Imported recordings have no expert to play, so their own mean return stands in.
    """
    import numpy as np
    import pandas as pd

    from usn.environments.evaluation import evaluation_scores
    from usn.environments.fit import fit_task
    from usn.environments.rollouts import Simulator, random_actor
    from usn.experts.acting import actor_of, open_expert, task_of_expert
    from usn.runtime.seeds import random_stream

    recorded = demonstrations.finished_returns()
    table = pd.DataFrame({"task": task, "seed": seeds, "expert": number}).assign(
        expert_return=recorded.mean() if recorded.size else np.nan,
        random_return=np.nan,
        expert_reached_target=demonstrations.provenance.get("reached_target"),
    )
    if environment is None:
        return table
    played = (
        task_of_expert(expert, environment)
        if expert
        else fit_task(environment, demonstrations, "the recording")
    )
    with (
        Simulator(played, settings.episodes) as simulator,
        progress_bar(f"Playing the expert and a random policy on {task}", len(seeds)) as advance,
    ):
        for row, seed in enumerate(seeds):
            stream = random_stream(seed, "random_policy")
            actors: dict[str, Any] = {"random": random_actor(simulator.task.action_space, stream)}
            if expert is not None:
                actors["expert"] = actor_of(open_expert(expert, simulator.task))
            for name, actor in actors.items():
                means = evaluation_scores(simulator, actor, seed, settings.episodes).means()
                for score, mean in means.items():
                    table.loc[row, f"{name}_{score.removeprefix('mean_')}"] = mean
            advance()
    return table
