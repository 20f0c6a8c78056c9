"""The lecture's examples: closed forms beside exact costs, rollouts and learned clones."""

from itertools import product

import numpy as np
import pandas as pd
from scipy import stats

from usn.config.methods import MethodSettings, TrainingSettings
from usn.config.study import CompoundingSettings
from usn.config.tasks import EnvironmentSettings
from usn.environments.compounding import EXAMPLES
from usn.environments.finite import FiniteMDP
from usn.environments.rollouts import Actor, Simulator
from usn.learners.data import Member, Transitions
from usn.learners.training import train_stack
from usn.runtime.progress import progress_bar
from usn.runtime.seeds import episode_seeds, random_stream

CLONING_ROWS = 20_000
CLONING = MethodSettings(
    training=TrainingSettings(hidden=(16,), updates=400, batch_size=512, learning_rate=0.05)
)


def solve_examples(settings: CompoundingSettings) -> pd.DataFrame:
    """A row for the lecture's flawed policy, and one for a clone of its labels, in each case."""
    cases = list(product(EXAMPLES, settings.horizons, settings.errors))
    rows = []
    with progress_bar("Solving the examples", len(cases)) as advance:
        for name, horizon, epsilon in cases:
            example, stream = EXAMPLES[name](horizon), random_stream(settings.seed, name, horizon)
            mdp, flawed = example.mdp, example.flawed_policy(epsilon)
            policies = {"lecture": flawed, "clone": _clone(mdp, flawed, settings.seed, stream)}
            seeds = episode_seeds("evaluation", settings.seed, settings.episodes)
            with Simulator(EnvironmentSettings(id=name, kwargs={"horizon": horizon})) as simulator:
                for kind, policy in policies.items():
                    error = mdp.error(policy, visitor=mdp.expert_policy)
                    costs = -simulator.returns(_actor(mdp, policy, stream), seeds)
                    rows.append(
                        {"example": name, "horizon": horizon, "epsilon": epsilon, "policy": kind}
                        | {
                            "expert_state_error": error,
                            "own_state_error": mdp.error(policy, visitor=policy),
                            "exact_cost": mdp.expected_cost(policy),
                            "closed_form": example.closed_form and example.closed_form(error),
                            "simulated_cost": costs.mean(),
                            "standard_error": stats.sem(costs),
                            "bound": mdp.expected_cost(mdp.expert_policy) + error * horizon**2,
                        }
                    )
            advance()
    return pd.DataFrame(rows).astype({"closed_form": float})


def _clone(
    mdp: FiniteMDP, labeller: np.ndarray, seed: int, stream: np.random.Generator
) -> np.ndarray:
    """The (S, A) probabilities of BC, trained on the expert's states with `labeller`'s labels."""
    visits = mdp.state_distributions(mdp.expert_policy).mean(0)
    states = stream.choice(len(visits), CLONING_ROWS, p=visits)
    labels = stream.multinomial(1, labeller[states]).argmax(1)
    data = Transitions.of_states(mdp.observations[states], labeller.shape[1])
    trained = train_stack(data, [Member(seed, labels)], CLONING, device="cpu", title="Cloning")
    table = trained.policies.member().probabilities(mdp.observations).astype(float)
    return table / table.sum(1, keepdims=True)


def _actor(mdp: FiniteMDP, policy: np.ndarray, stream: np.random.Generator) -> Actor:
    """Samples from a table whose rows agree wherever two states look the same."""

    def act(observations: np.ndarray) -> np.ndarray:
        states = (observations[:, None] == mdp.observations).all(-1).argmax(1)
        return stream.multinomial(1, policy[states]).argmax(1)

    return act
