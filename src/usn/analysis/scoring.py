"""A stack's rows of the results."""

import numpy as np
import pandas as pd

from usn.analysis.compounding.drift import measure_drift
from usn.demonstrations.value import Demonstrations
from usn.environments.evaluation import evaluation_returns
from usn.environments.fit import check_fit
from usn.environments.rollouts import Simulator
from usn.policies.policy import PolicyStack
from usn.runtime.progress import progress_bar

AGREEMENT_ROWS, AGREEMENT_FRAMES = 10_000, 1000
DRIFT = ("horizon", "expert_state_error", "own_state_error", "lost_return")
IDENTITY = ("task", "noise", "method", "rate", "seed")


def score_stack(
    policies: PolicyStack,
    demonstrations: Demonstrations,
    simulator: Simulator | None,
    episodes: int,
    expert: PolicyStack | None = None,
    clones: PolicyStack | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row of scores for each policy, and a row of drift for each policy and horizon."""

    def mean_return(stack: PolicyStack, index: int) -> float:
        if simulator is None or stack.has_diverged(index):
            return np.nan
        actor, seed = stack.member(index).predict, stack.description.members[index]["seed"]
        return evaluation_returns(simulator, actor, seed, episodes).mean()

    if simulator:
        check_fit("the policy", policies.description, simulator.task)
    most_rows = AGREEMENT_FRAMES if demonstrations.frame_shape else AGREEMENT_ROWS
    sample = slice(None, None, max(1, len(demonstrations) // most_rows))
    states, actions = demonstrations.states[sample], demonstrations.actions[sample]

    rows, drifts = [], []
    with progress_bar("Evaluating", len(policies)) as advance:
        for index, member in enumerate(policies.description.members):
            row = {"status": "diverged", "episodes": 0, "mean_return": np.nan, "agreement": np.nan}
            if not policies.has_diverged(index):
                policy = policies.member(index)
                drift = None
                if simulator and expert:
                    drift = measure_drift(
                        simulator, policy, expert.member(), member["seed"], episodes
                    )
                row = {
                    "status": "ok",
                    "episodes": episodes if simulator else 0,
                    "mean_return": drift.mean_return if drift else mean_return(policies, index),
                    "agreement": (policy.predict(states) == actions).mean(),
                }
                if drift:
                    identity = {key: member[key] for key in IDENTITY}
                    drifts += [identity | point for point in drift.by_horizon.to_dict("records")]
                    row |= {
                        key: drifts[-1][key] for key in ("expert_state_error", "own_state_error")
                    }
            if clones:
                row["cloned_return"] = mean_return(clones, index)
            rows.append(member | row)
            advance()
    return pd.DataFrame(rows), pd.DataFrame(drifts, columns=[*IDENTITY, *DRIFT])
