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


def evaluate(
    policies: "PolicyStack",
    demonstrations: "Demonstrations",
    settings: EvaluationSettings,
    environment: EnvironmentSettings | None = None,
) -> "pd.DataFrame":
    """Each policy's mean return, and its agreement with the recordings before noise was added."""
    import numpy as np
    import pandas as pd

    from usn.environments.evaluation import check_fit, evaluation_returns
    from usn.environments.rollouts import Simulator

    sample = slice(None, None, max(1, len(demonstrations) // AGREEMENT_ROWS))
    rows = []
    with (
        Simulator(environment, settings.episodes) if environment else nullcontext() as simulator,
        progress_bar("Evaluating", len(policies)) as advance,
    ):
        description = policies.description
        if simulator:
            check_fit(
                "the policy", description.observation_size, description.n_actions, simulator.task
            )
        for index, member in enumerate(description.members):
            row = {"status": "diverged", "episodes": 0, "mean_return": np.nan, "agreement": np.nan}
            if not policies.has_diverged(index):
                actor = policies.member(index).predict
                agrees = (
                    actor(demonstrations.observations[sample]) == demonstrations.actions[sample]
                )
                row |= {"status": "ok", "agreement": agrees.mean()}
                if simulator:
                    returns = evaluation_returns(
                        simulator, actor, member["seed"], settings.episodes
                    )
                    row |= {"episodes": len(returns), "mean_return": returns.mean()}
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
