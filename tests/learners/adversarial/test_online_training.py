import numpy as np
import pytest
import torch

import usn
from tests.learners.adversarial.quiz import QUIZ, UNSEEN, accuracy
from tests.stopping import StoppedError, StopsAfterSaving
from tests.toy import (
    SHIPPED_METHODS,
    small_method,
    toy_demonstrations,
)
from usn.config.adversarial import AdversarialSettings
from usn.config.base import merge
from usn.config.tasks import EnvironmentSettings
from usn.environments.factory import Task
from usn.learners.adversarial.environments import RewardlessEnvironments
from usn.learners.adversarial.pairs import PairScorer
from usn.learners.adversarial.training import train_online
from usn.learners.data import Member, Transitions
from usn.learners.training import train_stack
from usn.policies.saving import save_policies
from usn.runtime.checkpoints import Checkpoint

EPISODE = toy_demonstrations(300, episode_length=300)
DATA, MEMBER = Transitions.of(EPISODE), Member(0, EPISODE.actions)
ONLINE = [name for name, method in SHIPPED_METHODS.items() if method["learner"]["kind"] == "gail"]
LOSSES = ["gail", "ril", "ril_co", "sail_hard", "sail_soft"]
SMALL = {
    "steps": 512,
    "round_steps": 256,
    "generator": {
        "n_envs": 16,
        "n_steps": 8,
        "batch_size": 128,
        "n_epochs": 2,
        "gamma": 0,
        "learning_rate": 0.01,
    },
    "discriminator": {"hidden": [32], "updates": 4, "learning_rate": 0.02, "pool": 128},
}

LONGER = {
    "steps": 6144,
    "round_steps": 6144,
    "generator": {"n_steps": 16},
    "discriminator": {"learning_rate": 0.01},
}


def method(name, **learner):
    return small_method(name, learner=merge(SMALL, learner))


def train(settings, environment=QUIZ, members=(MEMBER,), clones=None, **options):
    return train_online(DATA, members, settings, Task.of(environment), clones, **options)


def assert_same_weights(first, second):
    torch.testing.assert_close(first.policies.tensors, second.policies.tensors, atol=0, rtol=0)


def mean_accuracy(stack):
    return np.mean([accuracy(stack.member(index)) for index in range(len(stack))])


@pytest.mark.parametrize("name", LOSSES)
def test_each_loss_learns_an_action_for_each_state_from_one_episode_with_no_cloning(name):
    """One action for all states scores a third. SAIL-hard sets half the demonstrations aside."""
    members = [Member(seed, EPISODE.actions) for seed in range(3)]
    stack = train(method(name, start="random", **LONGER), members=members).policies
    assert mean_accuracy(stack) > (0.6 if name == "sail_hard" else 0.75)


def test_ril_at_its_authors_share_takes_a_whole_action_for_noise():
    settings = merge(LONGER, {"discriminator": {"pseudo_label_share": 0.5}})
    policy = train(method("ril", start="random", **settings)).policies.member()
    assert np.bincount(policy.predict(UNSEEN), minlength=3).min() < 0.15 * len(UNSEEN)


@pytest.mark.parametrize("is_continuous", [False, True])
def test_a_score_is_linear_in_the_features_that_the_correlation_study_reads(is_continuous):
    scorer, pairs = PairScorer([4], 3, [8], is_continuous), (torch.eye(3, 4), torch.eye(3))
    scores = torch.nn.functional.linear(scorer.features(*pairs), *scorer.last_layer())
    torch.testing.assert_close(scores[:, 0], scorer(*pairs))


def test_gail_learns_continuous_actions():
    shown = np.tanh(EPISODE.observations[:, :1] - 3)
    steps = {"observation": EPISODE.observations, "action": shown, "episode": EPISODE.episodes}
    data = usn.demonstrations.import_demonstrations(steps).demonstrations
    settings = method("gail", start="random", **LONGER).model_dump()
    policy = usn.train(data, settings, env="Dial-v0")
    assert np.abs(policy.predict(UNSEEN) - np.tanh(UNSEEN[:, :1] - 3)).mean() < 0.3


@pytest.mark.parametrize("name", ONLINE)
def test_each_method_keeps_a_good_clone(name):
    settings = method(name, **merge(LONGER, {"steps": 2048, "generator": {"learning_rate": 0.001}}))
    clones = train_stack(DATA, [MEMBER], settings).policies
    kept = train(settings, clones=clones).policies
    assert accuracy(kept.member()) > accuracy(clones.member()) - 0.05 > 0.8


@pytest.mark.parametrize("name", ["gail_usn", "ril_co", "sail_soft"])
def test_it_saves_loads_and_predicts_the_same(name, tmp_path):
    stack = train(method(name, steps=128, start="random")).policies
    save_policies(stack, tmp_path)
    found = usn.load_policy(tmp_path).probabilities(UNSEEN)
    np.testing.assert_array_equal(found, stack.member().probabilities(UNSEEN))


def test_a_constant_reward_teaches_nothing():
    constant = method("gail", steps=4096, round_steps=4096, reward="constant")
    assert accuracy(train(constant).policies.member()) < 0.6


def test_the_generator_starts_as_the_clone():
    frozen = method("gail_usn", steps=128, generator={"learning_rate": 1e-9})
    clones = train_stack(DATA, [MEMBER], frozen).policies
    started = train(frozen, clones=clones).policies.member()
    assert accuracy(started) > 0.85
    expected = clones.member().probabilities(UNSEEN)
    np.testing.assert_allclose(started.probabilities(UNSEEN), expected, atol=1e-4)


def test_the_environments_reward_reaches_the_monitor_alone():
    def paid(pay):
        environment = EnvironmentSettings(id="Quiz-v0", kwargs={"pay": pay})
        settings = method("gail", generator={"gamma": 0.9})
        return train(settings, environment, monitor=lambda policy, seed: pay)

    honest, poisoned = paid(1.0), paid(float("nan"))
    assert_same_weights(honest, poisoned)
    assert honest.curves.drop(columns="return").equals(poisoned.curves.drop(columns="return"))
    assert honest.curves[["update", "return"]].to_numpy().tolist() == [[256, 1], [512, 1]]


@pytest.mark.parametrize(
    ("mode", "recorded", "executed"), [("none", 0, 0), ("recorded", 1, 0), ("executed", 1, 1)]
)
def test_noise_changes_the_recorded_action_and_perhaps_the_executed_one(mode, recorded, executed):
    settings = AdversarialSettings(agent_noise=mode, generator={"n_envs": 1})
    noises = [lambda states, actions, *_: actions + 1]
    with RewardlessEnvironments(Task.of(QUIZ), 1, settings, noises) as environments:
        environments.reset([np.random.default_rng(0)])
        steps = [environments.step(np.array([[0]])) for _ in range(9)]
        assert environments.take_recorded_actions().tolist() == [[recorded] * 9]
        assert environments.envs[0].unwrapped.executed == [executed] * 9
        assert not any(step.rewards.any() for step in steps)


@pytest.mark.parametrize(("together", "stops"), [(1, 3), (2, 1)])
def test_a_resumed_stack_ends_as_an_unbroken_one_and_a_member_as_it_would_alone(
    tmp_path, monkeypatch, together, stops
):
    monkeypatch.setattr("usn.learners.adversarial.training.MOST_TOGETHER", together)

    def noise(states, actions, previous, stream):
        return np.where(stream.random(len(actions)) < 0.3, 0, actions)

    settings = method("ril_co", agent_noise="executed")
    both = {"members": [Member(1, EPISODE.actions), MEMBER], "noise": [noise, noise]}
    stopping = StopsAfterSaving(str(tmp_path / "state"), interval_seconds=0)
    for _ in range(stops):
        with pytest.raises(StoppedError):
            train(settings, checkpoint=stopping, **both)
    resumed = train(settings, checkpoint=Checkpoint(stopping.path), **both)
    unbroken, alone = train(settings, **both), train(settings, noise=[noise])
    assert_same_weights(resumed, unbroken)
    assert resumed.curves.equals(unbroken.curves)
    torch.testing.assert_close(
        alone.policies.tensors["head.bias"][0], resumed.policies.tensors["head.bias"][1]
    )


def test_a_diverged_clone_does_not_stop_its_neighbour():
    members = [MEMBER, Member(1, EPISODE.actions)]
    clones = train_stack(DATA, members, method("gail")).policies
    clones.tensors["head.bias"][0] = torch.nan
    stack = train(method("gail"), members=members, clones=clones).policies
    assert [stack.has_diverged(index) for index in (0, 1)] == [True, False]
