"""What every learner must do."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import usn
from tests.stopping import StoppedError, StopsAfterSaving
from tests.toy import (
    SHIPPED_METHODS,
    best_actions,
    small_method,
    toy_demonstrations,
    toy_observations,
)
from usn.config.methods import MethodSettings
from usn.learners.data import Member, Transitions
from usn.learners.training import train_stack
from usn.noise import corrupt_actions
from usn.policies.saving import save_policies
from usn.runtime.checkpoints import Checkpoint

DATA = toy_demonstrations()
NOISY = corrupt_actions(DATA.observations, DATA.actions, n_actions=3, kind="symmetric", rate=0.3)
UNSEEN = toy_observations(500, seed=1)
# The online methods, which need an environment, meet the same contract in adversarial/.
# Those for continuous actions meet it in test_continuous.py.
LEARNERS = [
    name
    for name, settings in SHIPPED_METHODS.items()
    if "repair" not in settings
    and settings["learner"]["kind"] not in ("gail", "dagger")
    and name != "bc_huber"
]
SHORT = {"training": {"updates": 60}}


def train(members, method, data=DATA, **options):
    return train_stack(Transitions.of(data), members, method, **options)


def assert_same_weights(
    first, second, first_member=slice(None), second_member=slice(None), atol=0.0
):
    assert first.policies.tensors.keys() == second.policies.tensors.keys()
    for name, tensor in first.policies.tensors.items():
        other = second.policies.tensors[name][second_member]
        torch.testing.assert_close(tensor[first_member], other, atol=atol, rtol=0)


@pytest.mark.parametrize("name", LEARNERS)
def test_it_learns_saves_loads_and_predicts_the_same(name, tmp_path):
    stack = train([Member(0, DATA.actions)], small_method(name)).policies
    save_policies(stack, tmp_path / "policy")
    loaded = usn.load_policy(tmp_path / "policy")

    actions, probabilities = loaded.predict(UNSEEN), loaded.probabilities(UNSEEN)
    assert (actions == best_actions(UNSEEN)).mean() > 0.85
    np.testing.assert_array_equal(probabilities, stack.member().probabilities(UNSEEN))
    np.testing.assert_array_equal(probabilities.argmax(axis=1), actions)
    assert loaded.predict(UNSEEN[0]) == actions[0]


@pytest.mark.parametrize("name", ["bc_usn", "bcq_usn_mc_dropout", "uwac", "cql_usn"])
def test_a_member_trains_the_same_alone_as_in_a_stack(name):
    method = small_method(name, **SHORT)
    alone = train([Member(7, NOISY)], method)
    stacked = train([Member(3, DATA.actions), Member(7, NOISY), Member(7, DATA.actions)], method)
    assert_same_weights(alone, stacked, 0, 1, atol=1e-3)


def test_one_seed_twice_gives_one_result_and_another_seed_does_not():
    method = small_method("bcq_usn", **SHORT)
    first, again, other = (train([Member(seed, NOISY)], method) for seed in (1, 1, 2))
    assert_same_weights(first, again)
    assert first.curves.equals(again.curves)
    assert not torch.equal(first.policies.tensors["head.bias"], other.policies.tensors["head.bias"])


@pytest.mark.parametrize("name", ["bcq_usn", "cql"])
def test_rewards_and_true_actions_never_reach_a_learner(name):
    method = small_method(name, **SHORT)
    altered = replace(DATA, rewards=DATA.rewards + 100, actions=np.zeros_like(DATA.actions))
    assert_same_weights(
        train([Member(0, NOISY)], method), train([Member(0, NOISY)], method, altered)
    )


@pytest.mark.parametrize("early_stopping_below", [0, 10_000])
def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path, early_stopping_below):
    method = small_method(
        "bcq_usn_mc_dropout",
        learner={"target_interval": 30, "threshold": "ece"},
        training={"updates": 120, "early_stopping_below": early_stopping_below},
    )
    members = [Member(0, NOISY), Member(1, NOISY)]
    stopping = StopsAfterSaving(str(tmp_path / "state"), interval_seconds=0)
    for expected_updates in (50, 100):
        with pytest.raises(StoppedError):
            train(members, method, checkpoint=stopping)
        assert stopping.load()["done"] == expected_updates

    resumed, unbroken = (
        train(members, method, checkpoint=Checkpoint(stopping.path)),
        train(members, method),
    )
    assert_same_weights(resumed, unbroken)
    assert resumed.curves.equals(unbroken.curves)


@pytest.mark.parametrize("name", ["bc_usn", "bcq_usn", "cql_usn"])
def test_a_diverged_member_leaves_its_neighbour_as_it_was(name, monkeypatch):
    from usn.learners.cloning import Cloning

    method, members = small_method(name, **SHORT), [Member(0, NOISY), Member(1, NOISY)]
    healthy = train(members, method)
    build = Cloning.__init__

    def build_with_nan(self, *arguments):
        build(self, *arguments)
        self.network.head.weight.data[0] = torch.nan

    monkeypatch.setattr(Cloning, "__init__", build_with_nan)
    poisoned = train(members, method)
    assert [poisoned.policies.has_diverged(index) for index in (0, 1)] == [True, False]
    assert_same_weights(healthy, poisoned, 1, 1)


def test_a_small_file_is_not_memorised():
    small = toy_demonstrations(300)
    noisy = corrupt_actions(
        small.observations, small.actions, n_actions=3, kind="symmetric", rate=0.35
    )
    budget = {"hidden": [64, 64], "updates": 1500, "learning_rate": 0.005}

    def accuracy_and_updates(early_stopping_below):
        method = small_method(
            "bc", training=budget | {"early_stopping_below": early_stopping_below}
        )
        stack = train([Member(0, noisy)], method, small).policies
        right = stack.member().predict(UNSEEN) == best_actions(UNSEEN)
        return right.mean(), stack.description.members[0]["updates"]

    (stopped, updates), (memorised, _) = accuracy_and_updates(1000), accuracy_and_updates(0)
    assert updates < 500
    assert stopped > memorised + 0.1


def test_on_a_hundred_noisy_rows_the_robust_loss_trains_on_and_does_no_worse():
    small = toy_demonstrations(100)
    noise = {"n_actions": 3, "kind": "symmetric", "rate": 0.3}
    members = [
        Member(seed, corrupt_actions(small.observations, small.actions, seed=seed, **noise))
        for seed in range(8)
    ]

    def accuracy_and_updates(name):
        stack = train(members, MethodSettings(**SHIPPED_METHODS[name]), small).policies
        right = [stack.member(i).predict(UNSEEN) == best_actions(UNSEEN) for i in range(8)]
        return np.mean(right), np.median([own["updates"] for own in stack.description.members])

    (robust, updates), (plain, _) = accuracy_and_updates("bc_usn"), accuracy_and_updates("bc")
    assert updates > 50
    assert robust >= plain > 0.7


def test_a_member_never_sees_rows_outside_its_own():
    rows, method = np.arange(1000), small_method("bc", **SHORT)
    spoiled = np.concatenate([DATA.actions[:1000], NOISY[1000:]])
    assert_same_weights(
        train([Member(0, DATA.actions, rows)], method), train([Member(0, spoiled, rows)], method)
    )


def test_curves_hold_each_usn_term_for_each_member():
    curves = train([Member(0, NOISY), Member(1, NOISY)], small_method("bc_usn_paper")).curves
    assert curves[["member", "update"]].to_numpy().tolist() == [
        [m, u] for m in (0, 1) for u in (50, 100, 150)
    ]
    np.testing.assert_allclose(
        curves["loss"], curves["positive"] + 0.01 * curves["negative"], atol=1e-6
    )
    np.testing.assert_allclose(curves["selected_share"], 1 - curves["tau_u"], atol=1 / 128)


def test_q_learning_refuses_data_with_no_next_states():
    with pytest.raises(usn.UsnError, match="needs next states"):
        train([Member(0, NOISY)], small_method("bcq"), replace(DATA, sequential=False))
