"""A stack's rows of the results."""

import numpy as np
import pandas as pd

from usn.analysis.accuracy import disagreement_for, score_on_recordings
from usn.analysis.compounding.drift import measure_drift
from usn.data.splitting import hold_out
from usn.data.value import Demonstrations
from usn.environments.evaluation import evaluation_scores
from usn.environments.rollouts import Simulator
from usn.experts.acting import Expert
from usn.policies.policy import Policy, PolicyStack
from usn.runtime.progress import progress_bar
from usn.spaces.comparing import rmse

# Agreement beside a return is taken on a sample of the rows: fewer, the larger they are.
AGREEMENT_VALUES, FEWEST_ROWS, MOST_ROWS = 2**24, 1000, 10_000
DRIFT = ("horizon", "expert_state_error", "own_state_error", "lost_return")
IDENTITY = ("task", "noise", "method", "rate", "seed")


def score_stack(
    policies: PolicyStack,
    demonstrations: Demonstrations,
    simulator: Simulator | None,
    episodes: int,
    expert: Expert | None = None,
    clones: PolicyStack | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row of scores for each policy, and a row of drift for each policy and horizon."""

    def play(stack: PolicyStack, index: int) -> dict[str, float]:
        if simulator is None or stack.has_diverged(index):
            return {"mean_return": np.nan}
        actor, seed = stack.member(index).labels, stack.description.members[index]["seed"]
        return evaluation_scores(simulator, actor, seed, episodes).means()

    most_rows = np.clip(AGREEMENT_VALUES // demonstrations.observation_size, FEWEST_ROWS, MOST_ROWS)
    sample = slice(None, None, max(1, len(demonstrations) // most_rows))
    states, actions = demonstrations.states[sample], demonstrations.actions[sample]

    rows, drifts, differ = [], [], disagreement_for(demonstrations)
    with progress_bar("Evaluating", len(policies)) as advance:
        for index, member in enumerate(policies.description.members):
            row = {"status": "diverged", "episodes": 0, "mean_return": np.nan, "agreement": np.nan}
            if not policies.has_diverged(index):
                policy = policies.member(index)
                drift = None
                if simulator and expert:
                    drift = measure_drift(
                        simulator, policy, expert, member["seed"], episodes, differ
                    )
                taken = policy.labels(states)
                row = {
                    "status": "ok",
                    "episodes": episodes if simulator else 0,
                    **(drift.scores.means() if drift else play(policies, index)),
                    "agreement": (~differ(taken, actions)).mean(),
                }
                if demonstrations.is_continuous:
                    row["rmse"] = rmse(taken, actions)
                if member.get("held_out"):
                    row |= _held_out_scores(policy, demonstrations, member["seed"])
                elif not demonstrations.is_continuous:
                    recalls = pd.Series(taken == actions).groupby(actions).mean()
                    names = demonstrations.label_names
                    row |= {f"recall_{names[label]}": own for label, own in recalls.items()}
                if drift:
                    identity = {key: member[key] for key in IDENTITY}
                    drifts += [identity | point for point in drift.by_horizon.to_dict("records")]
                    row |= {
                        key: drifts[-1][key] for key in ("expert_state_error", "own_state_error")
                    }
            if clones:
                row["cloned_return"] = play(clones, index)["mean_return"]
            rows.append(member | row)
            advance()
    return pd.DataFrame(rows), pd.DataFrame(drifts, columns=[*IDENTITY, *DRIFT])


def _held_out_scores(policy: Policy, demonstrations: Demonstrations, seed: int) -> dict[str, float]:
    unseen = np.flatnonzero(hold_out(demonstrations.episodes, seed))
    scores = score_on_recordings(policy, demonstrations, unseen)
    if demonstrations.is_continuous:
        return {key: scores[key] for key in ("agreement", "rmse")}
    recalls = {f"recall_{name}": recall for name, recall in scores["recall"].items()}
    return {"agreement": scores["accuracy"]} | recalls
