"""The learners' contract, on frames."""

import numpy as np
import onnxruntime
import pytest
import torch

import usn
from tests.frames import lamp_demonstrations
from tests.toy import small_method
from usn.learners.data import Member, Transitions
from usn.learners.training import train_stack
from usn.policies.export import export_onnx
from usn.policies.saving import save_policies

DATA, UNSEEN = lamp_demonstrations(), lamp_demonstrations(200, seed=1)
BUDGET = {"channels": [4, 8], "updates": 80, "batch_size": 16, "learning_rate": 0.005}


def train(name, seeds=(0,), **budget):
    members = [Member(seed, DATA.actions) for seed in seeds]
    method = small_method(name, training=BUDGET | budget)
    return train_stack(Transitions.of(DATA), members, method).policies


@pytest.mark.parametrize("name", ["bc_usn", "uwac", "cql"])
def test_it_learns_saves_loads_and_predicts_the_same(name, tmp_path):
    stack, states = train(name), UNSEEN.states[:]
    save_policies(stack, tmp_path)
    loaded = usn.load_policy(tmp_path)
    assert (loaded.predict(states) == UNSEEN.actions).mean() > 0.9
    np.testing.assert_array_equal(
        loaded.probabilities(states), stack.member().probabilities(states)
    )
    assert (
        loaded.predict(states[7]) == loaded.predict(states)[7] == loaded.predict(UNSEEN.states[7])
    )
    np.testing.assert_array_equal(loaded.predict(UNSEEN.states), loaded.predict(states))


def test_a_member_trains_the_same_alone_as_in_a_stack():
    alone, stacked = train("bcq", [3], updates=5), train("bcq", [1, 3], updates=5)
    torch.testing.assert_close(alone.member().tensors, stacked.member(1).tensors, atol=1e-3, rtol=0)


def test_an_exported_policy_picks_the_same_actions(tmp_path):
    policy, states = train("bc", updates=20).member(), UNSEEN.states[:]
    export_onnx(policy, tmp_path / "policy.onnx")
    actions, _ = onnxruntime.InferenceSession(tmp_path / "policy.onnx").run(
        None, {"observations": states}
    )
    np.testing.assert_array_equal(actions, policy.predict(states))
    with pytest.raises(usn.UsnError, match=r"uint8 frames of shape \(2, 40, 40\)"):
        policy.predict(states / 255)
