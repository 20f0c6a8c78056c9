"""A user's own objective, network, learner and noise."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from torch import nn
from torch.nn import functional

import usn
from tests.frames import lamp_demonstrations
from tests.learners.adversarial.test_online_training import QUIZ, SMALL
from tests.stopping import StoppedError, StopsAfterSaving
from tests.toy import best_actions, small_method, toy_demonstrations, toy_observations
from usn.learners import Cloning
from usn.learners.data import Member, Transitions
from usn.learners.training import train_stack
from usn.noise.recordings import corrupt_recording
from usn.objectives import Loss
from usn.runtime.checkpoints import Checkpoint

DATA, UNSEEN = toy_demonstrations(), toy_observations(300, seed=1)


class PlainLoss:
    """Written for one model: `cross_entropy` would misread a stack's logits."""

    def __init__(self, weight=1.0):
        self.weight = weight

    def __call__(self, logits, actions, **_):
        loss = functional.cross_entropy(logits, actions)
        return Loss(self.weight * loss, {"plain": loss})


class Normalised(nn.Sequential):
    def __init__(self, space, width=16):
        size = int(np.prod(space.shape))
        layers = nn.Linear(size, width), nn.BatchNorm1d(width), nn.ReLU(), nn.Dropout(0.1)
        super().__init__(nn.Flatten(), *layers)


class Shifted(Cloning):
    def __init__(self, *arguments, by):
        super().__init__(*arguments)
        self.by = by

    def loss(self, batch):
        return super().loss(replace(batch, actions=(batch.actions + self.by) % 3))


OWN = {"objective": {"kind": PlainLoss}, "training": {"encoder": {"kind": Normalised, "width": 24}}}


def train(method, seeds=(0,), **options):
    members = [Member(seed, DATA.actions) for seed in seeds]
    return train_stack(Transitions.of(DATA), members, method, **options)


def accuracy(policy, shift=0):
    return (policy.predict(UNSEEN) == (best_actions(UNSEEN) + shift) % 3).mean()


@pytest.mark.parametrize("early_stopping_below", [0, 10_000])
def test_a_loss_for_one_model_trains_a_stack_as_the_built_in_one_does(early_stopping_below):
    budget = {"training": {"updates": 60, "early_stopping_below": early_stopping_below}}
    own = train(small_method("bc", objective={"kind": PlainLoss}, **budget), (0, 1))
    built_in = train(small_method("bc", **budget), (0, 1))
    torch.testing.assert_close(own.policies.tensors, built_in.policies.tensors, atol=1e-3, rtol=0)
    np.testing.assert_allclose(own.curves["plain"], built_in.curves["positive"], atol=1e-4)


@pytest.mark.parametrize("name", ["bc", "bcq", "cql"])
def test_an_ordinary_module_learns_under_any_learner(name):
    assert accuracy(train(small_method(name, **OWN)).policies.member()) > 0.85


def test_its_dropout_is_the_same_alone_in_a_stack_and_after_a_resume(tmp_path):
    method = small_method("bc", **OWN).with_changes({"training": {"updates": 100}})
    stopping = StopsAfterSaving(str(tmp_path / "state"), interval_seconds=0)
    with pytest.raises(StoppedError):
        train(method, (3, 7), checkpoint=stopping)
    resumed = train(method, (3, 7), checkpoint=Checkpoint(stopping.path)).policies.member(1)
    alone = train(method, (7,)).policies.member()
    np.testing.assert_allclose(
        resumed.probabilities(UNSEEN), alone.probabilities(UNSEEN), atol=1e-2
    )


def test_it_is_saved_and_exported_but_its_file_alone_cannot_load_it():
    policy = usn.train(lamp_demonstrations(200), OWN, updates=60, held_out=False)
    unseen = lamp_demonstrations(50, seed=1)
    assert usn.evaluate(policy, demonstrations=unseen)["accuracy"] > 0.9
    policy.save("policy")
    with pytest.raises(usn.UsnError, match="a file may not choose code"):
        usn.load_policy("policy")
    usn.load_policy("policy", encoder=Normalised).export("policy.onnx")
    session = onnxruntime.InferenceSession("policy.onnx")
    _, probabilities = session.run(None, {"observations": unseen.states[:]})
    np.testing.assert_allclose(probabilities, policy.probabilities(unseen.states), atol=1e-4)
    assert json.loads(Path("policy/policy.json").read_text())["encoder"]["width"] == 24


def test_the_online_generator_is_that_network_too():
    frozen = SMALL | {"steps": 128, "generator": SMALL["generator"] | {"learning_rate": 1e-9}}
    method = OWN | {"extends": "gail", "learner": frozen}
    method["training"] = method["training"] | {"updates": 150, "learning_rate": 0.02}
    assert accuracy(usn.train(DATA, method, env=QUIZ)) > 0.85


def test_a_learner_of_ones_own_decides_the_loss():
    trained = train(small_method("bc", learner={"kind": Shifted, "by": 1}))
    assert accuracy(trained.policies.member(), shift=1) > 0.85


class ForgetsTheMean:
    def __call__(self, logits, actions, **_):
        return Loss(functional.cross_entropy(logits, actions, reduction="none"))


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ({"objective": {"kind": "absent.Loss"}}, "cannot import absent.Loss.*src folder"),
        ({"objective": {"kind": PlainLoss, "wieght": 2}}, "unexpected keyword argument 'wieght'"),
        ({"objective": {"kind": ForgetsTheMean}}, "Take its mean"),
        ({"learner": {"kind": PlainLoss}}, "must be a subclass of Cloning"),
        ({"training": {"encoder": {"kind": PlainLoss}}}, "must be a subclass of Module"),
        ({"training": {"encoder": {"kind": "wide"}}}, "is no import path"),
    ],
)
def test_a_plugin_that_cannot_work_is_named(method, message):
    with pytest.raises(usn.UsnError, match=message):
        usn.train(DATA, method, updates=1)


def test_a_noise_cannot_change_the_truth_or_the_states():
    def in_place(demonstrations, rate, seed):
        demonstrations.actions[:] = 0
        return demonstrations

    def blurs(demonstrations, rate, seed):
        return replace(demonstrations, observations=demonstrations.observations.round())

    assert not corrupt_recording(DATA, in_place, 0.5, 0).any() and DATA.actions.any()
    with pytest.raises(usn.UsnError, match="changed the observations"):
        corrupt_recording(DATA, blurs, 0.5, 0)
