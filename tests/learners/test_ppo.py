"""The stacked PPO, with stable-baselines3's as the reference."""

import gymnasium as gym
import numpy as np
import pytest
import stable_baselines3
import torch
from stable_baselines3.common.logger import Logger

from usn.config.tasks import EnvironmentSettings, PPOSettings
from usn.environments.factory import Task
from usn.environments.lockstep import Lockstep
from usn.learners.ppo.actor_critic import ActorCritic
from usn.learners.ppo.algorithm import PPO
from usn.policies.description import PolicyDescription

# Short enough that some episodes fail and others run out of time.
POLE = EnvironmentSettings(id="CartPole-v1", kwargs={"max_episode_steps": 16})
PENDULUM = EnvironmentSettings(id="Pendulum-v1", kwargs={"max_episode_steps": 16})
# One batch holds the whole rollout, so the order of its rows does not matter.
SHARED = {"n_steps": 50, "batch_size": 150, "n_epochs": 6, "learning_rate": 0.02, "ent_coef": 0.01}
SHARED |= {"gamma": 0.9, "gae_lambda": 0.8, "clip_range": 0.1}
N_ENVS = 3


def make_ppo(environment, seeds):
    task = Task.of(environment)
    description = PolicyDescription(**vars(task), hidden=(8,), activation="tanh")
    ppo = PPO(
        ActorCritic(description, seeds, scaling={}),
        Lockstep(task, len(seeds), N_ENVS),
        PPOSettings(target_return=0, n_envs=N_ENVS, **SHARED),
    )
    ppo.start_round(0)
    return ppo


def paired_weights(ours, theirs):
    layers = [
        (ours.actor.encoder.trunk[0], theirs.mlp_extractor.policy_net[0]),
        (ours.critic.trunk[0], theirs.mlp_extractor.value_net[0]),
        (ours.actor.head, theirs.action_net),
        (ours.value_head, theirs.value_net),
    ]
    for own, other in layers:
        yield own.weight.data[0], other.weight.data
        yield own.bias.data[0], other.bias.data
    if hasattr(theirs, "log_std"):
        yield ours.distribution.log_std.data[0, :, 0], theirs.log_std.data


@torch.no_grad()
def hand_over(rollout, reference):
    """Fill its buffer as its own `collect_rollouts` would have."""
    policy, by_step = reference.policy, (SHARED["n_steps"], N_ENVS)
    states, samples = torch.tensor(rollout.states[0]), torch.tensor(rollout.samples[0])
    values, log_probabilities, _ = policy.evaluate_actions(states, samples)
    after = np.zeros(len(states), np.float32)
    after[rollout.stops[0]] = policy.predict_values(torch.tensor(rollout.stop_states[0]))[:, 0]
    rewards = rollout.rewards[0] + SHARED["gamma"] * after * rollout.ended[0]
    ended = rollout.ended.reshape(by_step)
    starts = np.vstack([np.ones(N_ENVS), ended[:-1]]).ravel()
    columns = states.numpy(), samples.numpy(), rewards, starts, values, log_probabilities
    for step in zip(*[own.reshape(*by_step, *own.shape[1:]) for own in columns], strict=True):
        reference.rollout_buffer.add(*step)
    last_values = torch.tensor(after[-N_ENVS:])
    reference.rollout_buffer.compute_returns_and_advantage(last_values, ended[-1])


@pytest.mark.parametrize("environment", [POLE, PENDULUM], ids=["discrete", "continuous"])
def test_an_update_moves_every_weight_as_stable_baselines_does(environment):
    ppo = make_ppo(environment, [0])
    envs = stable_baselines3.common.env_util.make_vec_env(environment.id, N_ENVS)
    reference = stable_baselines3.PPO(
        "MlpPolicy", envs, policy_kwargs={"net_arch": [8]}, device="cpu", **SHARED
    )
    reference.set_logger(Logger(None, []))
    pairs = list(paired_weights(ppo.network, reference.policy))
    before = [theirs.copy_(ours).clone() for ours, theirs in pairs]

    rollout = ppo.play()
    hand_over(rollout, reference)
    ppo.learn(rollout)
    reference.train()

    assert (rollout.ended & rollout.stops).any()
    for (ours, theirs), start in zip(pairs, before, strict=True):
        assert (ours - start).abs().max() > 0.005
        torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0)


def test_an_episode_that_runs_out_of_time_is_valued_at_its_own_last_state():
    rollout = make_ppo(PENDULUM, [0]).play()
    rows = np.flatnonzero(rollout.stops[0])
    assert rows.tolist() == [N_ENVS * step + env for step in (15, 31, 47, 49) for env in range(3)]
    pendulum = gym.make(PENDULUM.id).unwrapped
    for row, after in zip(rows, rollout.stop_states[0], strict=True):
        cosine, sine, speed = rollout.states[0, row]
        pendulum.state = np.array([np.arctan2(sine, cosine), speed])
        np.testing.assert_allclose(pendulum.step(rollout.samples[0, row])[0], after, atol=1e-5)


@pytest.mark.parametrize("environment", [POLE, PENDULUM], ids=["discrete", "continuous"])
def test_a_member_learns_the_same_alone_as_in_a_stack(environment):
    alone, stacked = make_ppo(environment, [7]), make_ppo(environment, [3, 7])
    for ppo in (alone, stacked, alone, stacked):
        ppo.learn(ppo.play())
    for name, own in alone.network.actor.tensors().items():
        torch.testing.assert_close(own[0], stacked.network.actor.tensors()[name][1])


@pytest.mark.parametrize("environment", [POLE, PENDULUM], ids=["discrete", "continuous"])
def test_gradients_in_place_are_autograds_in_a_short_last_batch_too(environment, monkeypatch):
    monkeypatch.setitem(SHARED, "batch_size", 64)
    in_place = make_ppo(environment, [3, 7])
    monkeypatch.setattr(ActorCritic, "in_place", lambda self: None)
    by_autograd = make_ppo(environment, [3, 7])
    for ppo in (in_place, by_autograd):
        ppo.learn(ppo.play())
    torch.testing.assert_close(in_place.network.state_dict(), by_autograd.network.state_dict())


def test_the_critic_can_learn_alone():
    ppo = make_ppo(POLE, [0])
    actor, critic = ppo.network.actor.tensors(), ppo.network.value_head.weight.clone()
    ppo.learn(ppo.play(), critic_only=True)
    torch.testing.assert_close(ppo.network.actor.tensors(), actor, atol=0, rtol=0)
    assert not torch.equal(ppo.network.value_head.weight, critic)
