"""What is particular to each noisy-label baseline. test_contract.py has what they share."""

import numpy as np
import pytest
import torch

from tests.stopping import StoppedError, StopsAfterSaving
from tests.toy import best_actions, small_method, toy_demonstrations, toy_observations
from usn import UsnError, train
from usn.baselines import NormalisedCEWithReverseCE, SymmetricCE
from usn.baselines.forward import matrix_from_anchors
from usn.learners.data import Member, Transitions
from usn.learners.training import train_stack
from usn.noise import corrupt_actions
from usn.noise.kinds.state_dependent import NoiseSettings
from usn.pipelines.noise_injection.nodes import inject_noise
from usn.pipelines.usn_training import nodes
from usn.runtime.checkpoints import Checkpoint

DATA, UNSEEN = toy_demonstrations(), toy_observations(1000, seed=1)
NOISY = corrupt_actions(DATA.observations, DATA.actions, n_actions=3, kind="pairflip", rate=0.3)
LEARNERS = ["bc_forward", "bc_small_loss", "bc_coteaching", "bc_elr"]


def trained(name, updates=400, checkpoint=None, **changes):
    method = small_method(name, training={"updates": updates, **changes})
    return train_stack(Transitions.of(DATA), [Member(0, NOISY)], method, checkpoint=checkpoint)


def belief_in_the_truth(stack):
    probabilities = stack.policies.member().probabilities(UNSEEN)
    return probabilities[np.arange(len(UNSEEN)), best_actions(UNSEEN)].mean()


def test_the_losses_are_the_papers():
    probabilities, label = torch.tensor([[0.5, 0.25, 0.25]]), torch.tensor([0])
    logits, reverse = probabilities.log(), 9.21034 * 0.5
    assert SymmetricCE(2, 3)(logits, label).total == pytest.approx(2 * np.log(2) + 3 * reverse)
    assert NormalisedCEWithReverseCE(2, 3)(logits, label).total == pytest.approx(
        2 / 5 + 3 * reverse
    )


def test_anchors_give_the_rows_of_the_noise_matrix():
    matrix = torch.tensor([[0.7, 0.3, 0.0], [0.0, 0.6, 0.4], [0.1, 0.1, 0.8]])
    torch.testing.assert_close(matrix_from_anchors(matrix.repeat(50, 1).T[None], 0.9)[0], matrix)


@pytest.mark.parametrize("name", ["bc_sce", "bc_nce_rce", *LEARNERS])
def test_it_believes_the_true_action_more_than_plain_cloning_does(name):
    assert belief_in_the_truth(trained("bc")) < 0.7
    assert belief_in_the_truth(trained(name)) > 0.75


@pytest.mark.parametrize(
    ("name", "learner"),
    # Each action has a third of the states, so this anchor is a typical one of its own.
    [("bc_forward", {"quantile": 0.85}), ("bc_small_loss", {}), ("bc_coteaching", {})],
)
def test_it_estimates_the_noise_rate_that_it_is_not_told(name, learner):
    method = small_method(name, training={"updates": 400}, learner=learner)
    curves = train_stack(Transitions.of(DATA), [Member(0, NOISY)], method).curves
    assert curves["estimated_rate"].iloc[-1] == pytest.approx(0.3, abs=0.08)


@pytest.mark.parametrize("name", LEARNERS)
def test_a_resumed_run_equals_an_unbroken_one(name, tmp_path):
    path = str(tmp_path / "checkpoint")
    with pytest.raises(StoppedError):
        trained(name, 200, StopsAfterSaving(path, interval_seconds=0))
    resumed, unbroken = trained(name, 200, Checkpoint(path)), trained(name, 200)
    torch.testing.assert_close(resumed.policies.tensors, unbroken.policies.tensors, atol=0, rtol=0)


def test_the_oracle_learns_from_the_right_labels_alone_and_only_in_a_study():
    labels, _ = inject_noise(DATA, NoiseSettings(), kind="pairflip", cells=[(0.8, 0)])
    names = {"task": "toy", "method": "bc_oracle", "task_changes": {}}
    policies, _ = nodes.train(DATA, labels, small_method("bc_oracle"), "cpu", **names)
    assert (policies.member().predict(UNSEEN) == best_actions(UNSEEN)).mean() > 0.9
    with pytest.raises(UsnError, match="only a study knows"):
        train(DATA, "bc_oracle")


def test_a_warm_up_is_plain_cloning_for_as_long_as_it_lasts():
    plain, warmed = trained("bc", 200).curves, trained("bc_gce", 200, warm_up=0.5).curves
    assert np.isclose(warmed["loss"], plain["loss"]).tolist() == [True, True, False, False]
