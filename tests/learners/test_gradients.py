import pytest
import torch

from tests.toy import small_method, toy_demonstrations
from usn.learners import training
from usn.learners.data import Member, Transitions
from usn.learners.gradients import by_autograd


@pytest.mark.parametrize("hidden", [[16], [16, 16, 8]])
def test_gradients_by_hand_are_autograds(hidden, monkeypatch):
    data = toy_demonstrations()
    method = small_method("bc_usn", training={"hidden": hidden, "updates": 20})
    arguments = Transitions.of(data), [Member(seed, data.actions) for seed in (0, 1)], method
    by_hand = training.train_stack(*arguments).policies.tensors
    monkeypatch.setattr(training, "gradients_for", by_autograd)
    torch.testing.assert_close(by_hand, training.train_stack(*arguments).policies.tensors)
