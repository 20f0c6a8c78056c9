from itertools import product

import gymnasium as gym
import numpy as np
import pytest
import torch

from usn.analysis.compounding.drift import measure_drift
from usn.analysis.compounding.examples import solve_examples
from usn.config.study import CompoundingSettings
from usn.config.tasks import EnvironmentSettings
from usn.environments.compounding import EXAMPLES, kaariainen_chain, tagging, three_states
from usn.environments.factory import describe_task
from usn.environments.rollouts import Simulator
from usn.policies.description import PolicyDescription
from usn.policies.policy import Policy


@pytest.mark.parametrize("make", [kaariainen_chain, three_states])
def test_the_exact_cost_is_the_closed_form(make):
    for horizon, error in product([2, 7, 30], [0, 0.001, 0.03]):
        example = make(horizon)
        mdp, policy = example.mdp, example.flawed_policy(error)
        assert mdp.error(policy, visitor=mdp.expert_policy) == pytest.approx(error)
        assert mdp.expected_cost(policy) == pytest.approx(example.closed_form(error))


def test_the_three_state_experts_visits():
    mdp = three_states(5).mdp
    np.testing.assert_allclose(mdp.state_distributions(mdp.expert_policy).mean(0), [0.2, 0.8, 0])


def test_a_tagger_that_is_right_on_the_experts_states_costs_nothing_and_a_slip_lasts():
    example = tagging(30)
    assert example.mdp.expected_cost(example.flawed_policy(0)) == pytest.approx(0)
    assert 1.5 < example.mdp.expected_cost(example.flawed_policy(0.01)) / (0.01 * 30) < 5


@pytest.mark.parametrize("name", EXAMPLES)
def test_no_policy_passes_the_bound(name):
    mdp, stream = EXAMPLES[name](10).mdp, np.random.default_rng(0)
    for _ in range(50):
        strays = stream.random((len(mdp.costs), 1)) ** 8
        anyhow = stream.dirichlet(np.ones(mdp.costs.shape[1]), len(mdp.costs))
        policy = (1 - strays) * mdp.expert_policy + strays * anyhow
        assert mdp.expected_cost(policy) <= mdp.error(policy, mdp.expert_policy) * 10**2


def test_gymnasium_makes_the_examples():
    env = gym.make("usn/ThreeStates-v0", horizon=2)
    env.reset(seed=0)
    assert [env.step(1)[1:4] for _ in range(2)] == [(-1, False, False), (-1, False, True)]


def test_rollouts_and_learned_clones_match_the_closed_forms():
    solved = solve_examples(CompoundingSettings(horizons=[10], errors=[0.02], episodes=1500))
    assert (
        (solved["simulated_cost"] - solved["exact_cost"]).abs() < 4 * solved["standard_error"]
    ).all()
    assert (solved["standard_error"] < 0.15 * solved["exact_cost"]).all()
    np.testing.assert_allclose(solved["expert_state_error"], 0.02, rtol=0.25)
    derived = solved.dropna(subset="closed_form")
    assert len(derived) == 4
    np.testing.assert_allclose(derived["exact_cost"], derived["closed_form"], rtol=0.03)


def test_drift_of_a_policy_that_slips_once_and_never_recovers():
    def acting(actions):
        """A network that takes the given action in each of the three states."""
        corners = torch.tensor([[1.0, 0, 0], [-2, 1, 0], [1, -2, 1]]).T
        tensors = {
            "mean": torch.zeros(1),
            "scale": torch.ones(1),
            "trunk.0.weight": torch.ones(3, 1),
            "trunk.0.bias": torch.tensor([1.0, 0, -1]),
            "head.weight": torch.eye(2)[actions].T @ corners,
            "head.bias": torch.zeros(2),
        }
        return Policy(
            PolicyDescription(**vars(describe_task("usn/ThreeStates-v0")), hidden=(3,)), tensors
        )

    with Simulator(
        EnvironmentSettings(id="usn/ThreeStates-v0", kwargs={"horizon": 10})
    ) as simulator:
        drift = measure_drift(simulator, acting([1, 1, 1]), acting([0, 1, 0]), seed=0, episodes=3)
        from_itself = measure_drift(simulator, acting([1, 1, 1]), acting([1, 1, 1]), 0, 3)
    assert not from_itself.by_horizon.drop(columns="horizon").any(axis=None)
    assert drift.mean_return == -10
    assert drift.by_horizon.to_numpy().tolist() == [[8, 1 / 8, 1, 8], [16, 1 / 10, 1, 10]]
