"""DAgger, on a task whose recording shows only a corner of the states."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.learners.adversarial.quiz import QUIZ, accuracy
from tests.stopping import StoppedError, StopsAfterSaving
from tests.toy import best_actions, small_method, toy_demonstrations
from usn import UsnError, train
from usn.learners import dagger
from usn.learners.data import Transitions
from usn.learners.training import train_stack
from usn.noise.kinds.state_dependent import NoiseSettings
from usn.pipelines.noise_injection.nodes import inject_noise
from usn.pipelines.usn_training import dagger_nodes
from usn.pipelines.usn_training.nodes import members_of
from usn.runtime.checkpoints import Checkpoint, lend_checkpoint

TOY = toy_demonstrations(300)
CORNER = TOY.observations - np.float32([0, 0, 20, 0])
DATA = replace(TOY, observations=CORNER, actions=best_actions(CORNER))
METHOD = small_method("dagger", learner={"labels": 600, "rounds": 2}, training={"updates": 400})


class Expert:
    def member(self):
        return self

    def labels(self, states):
        return best_actions(states)


def run(rate):
    labels, _ = inject_noise(DATA, NoiseSettings(), kind="symmetric", cells=[(rate, 0)])
    clones = train_stack(Transitions.of(DATA), members_of(labels), METHOD).policies
    given = DATA, labels, METHOD, "cpu", QUIZ, NoiseSettings(), clones, Expert()
    policies, _ = dagger_nodes.train_dagger(*given, task="quiz", method="dagger", task_changes={})
    return clones, policies


def test_it_learns_the_states_that_the_recording_lacks():
    clones, policies = run(0)
    assert accuracy(clones.member()) < 0.7 < 0.85 < accuracy(policies.member())
    assert policies.description.members[0]["extra_information"] == "600 further noisy labels"


def test_the_labeller_is_as_noisy_as_the_recording(monkeypatch):
    seen = []

    def spy(transitions, members, *more, **options):
        (member,) = members
        seen.append(member.actions != best_actions(transitions.observations[member.sources]))
        return train_stack(transitions, members, *more, **options)

    monkeypatch.setattr(dagger, "train_stack", spy)
    run(0.3)
    assert list(map(len, seen)) == [600, 900]
    assert seen[-1][len(DATA) :].mean() == pytest.approx(0.3, abs=0.06)


def test_a_resumed_run_equals_an_unbroken_one(tmp_path):
    path = str(tmp_path / "checkpoint")
    with pytest.raises(StoppedError), lend_checkpoint(StopsAfterSaving(path, interval_seconds=0)):
        run(0.3)
    with lend_checkpoint(Checkpoint(path)):
        resumed = run(0.3)[1]
    torch.testing.assert_close(resumed.tensors, run(0.3)[1].tensors, atol=0, rtol=0)


def test_it_needs_a_study():
    with pytest.raises(UsnError, match="asks an expert"):
        train(DATA, "dagger")
