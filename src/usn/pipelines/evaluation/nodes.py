from collections.abc import Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING

from usn.config.study import EvaluationSettings
from usn.config.tasks import EnvironmentSettings
from usn.progress import progress_bar

if TYPE_CHECKING:
    import pandas as pd

    from usn.demonstrations.value import Demonstrations
    from usn.learners.policy import PolicyStack

AGREEMENT_ROWS = 10_000
AGREEMENT_FRAMES = 2000


def evaluate(
    policies: "PolicyStack",
    demonstrations: "Demonstrations",
    settings: EvaluationSettings,
    environment: EnvironmentSettings | None = None,
    clones: "PolicyStack | None" = None,
) -> "pd.DataFrame":
    """Each policy's mean return, and its agreement with the recordings before noise was added.

    The `clones` that an online method started from play the same episodes.
    """
    import numpy as np
    import pandas as pd

    from usn.environments.evaluation import check_fit, evaluation_returns
    from usn.environments.rollouts import Simulator

    def mean_return(stack: "PolicyStack", index: int) -> float:
        if simulator is None or stack.has_diverged(index):
            return np.nan
        actor, seed = stack.member(index).predict, stack.description.members[index]["seed"]
        return evaluation_returns(simulator, actor, seed, settings.episodes).mean()

    most_rows = AGREEMENT_FRAMES if demonstrations.frame_shape else AGREEMENT_ROWS
    sample = slice(None, None, max(1, len(demonstrations) // most_rows))
    states, actions = demonstrations.states[sample], demonstrations.actions[sample]
    rows = []
    with (
        Simulator(environment, settings.episodes) if environment else nullcontext() as simulator,
        progress_bar("Evaluating", len(policies)) as advance,
    ):
        if simulator:
            check_fit("the policy", policies.description, simulator.task)
        for index, member in enumerate(policies.description.members):
            row = {"status": "diverged", "episodes": 0, "mean_return": np.nan, "agreement": np.nan}
            if not policies.has_diverged(index):
                row = {
                    "status": "ok",
                    "episodes": settings.episodes if simulator else 0,
                    "mean_return": mean_return(policies, index),
                    "agreement": (policies.member(index).predict(states) == actions).mean(),
                }
            if clones:
                row["cloned_return"] = mean_return(clones, index)
            rows.append(member | row)
            advance()
    return pd.DataFrame(rows)


def measure_references(
    demonstrations: "Demonstrations",
    settings: EvaluationSettings,
    environment: EnvironmentSettings | None = None,
    expert: "PolicyStack | None" = None,
    *,
    task: str,
    seeds: Sequence[int],
) -> "pd.DataFrame":
    """The two ends of the normalised scale, on each seed's own evaluation episodes.

    Imported recordings have no expert to play, so their own mean return stands in.
    """
    import numpy as np
    import pandas as pd

    from usn.environments.evaluation import evaluation_returns
    from usn.environments.rollouts import Simulator, random_actor
    from usn.seeds import random_stream

    recorded = demonstrations.finished_returns()
    table = pd.DataFrame({"task": task, "seed": seeds}).assign(
        expert_return=recorded.mean() if recorded.size else np.nan,
        random_return=np.nan,
        expert_reached_target=demonstrations.provenance.get("reached_target"),
    )
    if environment is None:
        return table
    with (
        Simulator(environment, settings.episodes) as simulator,
        progress_bar(f"Playing the expert and a random policy on {task}", len(seeds)) as advance,
    ):
        for row, seed in enumerate(seeds):
            stream = random_stream(seed, "random_policy")
            actors = {"random_return": random_actor(demonstrations.n_actions, stream)}
            if expert is not None:
                actors["expert_return"] = expert.member().predict
            for column, actor in actors.items():
                returns = evaluation_returns(simulator, actor, seed, settings.episodes)
                table.loc[row, column] = returns.mean()
            advance()
    return table
