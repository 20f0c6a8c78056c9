"""The GPU gives the CPU's policies, up to rounding, and they can be used without one."""

import numpy as np
import pytest
import torch

from tests.toy import small_method, toy_demonstrations
from usn.config.tasks import EnvironmentSettings, PPOSettings, RecordingSettings
from usn.environments.factory import Task
from usn.environments.recording import record
from usn.environments.rollouts import random_actor
from usn.experts.training import train_experts
from usn.learners.adversarial.training import train_online
from usn.learners.data import Member, Transitions
from usn.learners.training import train_stack

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

GAME = EnvironmentSettings(id="ALE/Seaquest-v5", kwargs={"max_episode_steps": 30})
SMALL_NETWORK = {"channels": [4, 4], "hidden": [8]}
SHORT_ROLLOUTS = {"n_envs": 2, "n_steps": 16, "batch_size": 16, "n_epochs": 1}


def play():
    return record(random_actor(18, np.random.default_rng(0)), GAME, RecordingSettings(steps=120))


def assert_same_on_both(data, method):
    members = [Member(seed, data.actions) for seed in (0, 1)]
    on_cpu, on_gpu = (
        train_stack(Transitions.of(data), members, method, device=device).policies
        for device in ("cpu", "cuda")
    )
    assert torch.cuda.max_memory_allocated() and all(t.is_cpu for t in on_gpu.tensors.values())
    torch.testing.assert_close(on_gpu.tensors, on_cpu.tensors, atol=0.01, rtol=0)


@pytest.mark.parametrize(
    "name", ["bc", "bc_usn", "bc_forward", "bc_coteaching", "bc_elr", "bcq_usn", "uwac", "cql_usn"]
)
def test_vectors(name):
    training = {"updates": 20, "learning_rate": 0.001, "early_stopping_below": 10_000}
    assert_same_on_both(toy_demonstrations(), small_method(name, training=training))


@pytest.mark.parametrize("name", ["bc_usn", "bcq"])
def test_frames(name):
    training = SMALL_NETWORK | {"updates": 3, "batch_size": 8, "learning_rate": 0.001}
    assert_same_on_both(play(), small_method(name, training=training))


def test_ppo_experts_on_frames():
    budget = {"target_return": 1e9, "max_steps": 64, "round_steps": 32, "choice_episodes": 1}
    settings = PPOSettings(**budget, **SMALL_NETWORK, **SHORT_ROLLOUTS)
    for expert in train_experts(GAME, settings, [0, 1], device="cuda"):
        assert all(own.is_cpu and own.isfinite().all() for own in expert.tensors.values())


@pytest.mark.parametrize("name", ["gail", "ril_co", "sail_soft"])
def test_the_adversarial_phase_on_frames(name):
    discriminator = {"hidden": [8], "updates": 1, "batch_size": 8, "pool": 16}
    learner = {"start": "random", "steps": 64, "round_steps": 64, "generator": SHORT_ROLLOUTS}
    method = small_method(
        name, training=SMALL_NETWORK, learner=learner | {"discriminator": discriminator}
    )
    data = play()
    arguments = Transitions.of(data), [Member(0, data.actions)], method, Task.of(GAME), None
    assert not train_online(*arguments, device="cuda").policies.has_diverged(0)
