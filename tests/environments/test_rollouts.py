from itertools import combinations
from typing import get_args

import gymnasium as gym
import numpy as np

from usn.config.tasks import EnvironmentSettings, RecordingSettings
from usn.environments.recording import record
from usn.environments.rollouts import Simulator
from usn.runtime.seeds import MAX_SEED, Purpose, episode_seeds

POLE = EnvironmentSettings(id="CartPole-v1")


def lean(observations):
    return (observations[:, 2] > 0).astype(int)


def test_batched_returns_equal_those_of_one_plain_environment():
    env, expected = gym.make("CartPole-v1"), []
    for seed in range(7):
        observation, steps, ended = env.reset(seed=seed)[0], 0, False
        while not ended:
            observation, _, ended, _, _ = env.step(lean(observation[None])[0])
            steps += 1
        expected.append(steps)
    with Simulator(POLE, width=3) as simulator:
        assert simulator.returns(lean, range(7)).tolist() == expected


def test_recording_by_steps_is_exact_and_truncates_only_the_last_episode():
    recorded = record(lean, POLE, RecordingSettings(steps=150))
    assert len(recorded) == 150
    assert np.flatnonzero(recorded.truncated).tolist() == [149]
    np.testing.assert_array_equal(recorded.actions, lean(recorded.observations))
    following, known = recorded.next_observations()
    # CartPole moves the cart by 0.02 times its speed, so every successor can be checked.
    position, speed = recorded.observations[:, :2].T
    assert known.all()
    np.testing.assert_allclose(following[:, 0], position + 0.02 * speed, atol=1e-6)


def test_recording_by_episodes_keeps_them_whole():
    recorded = record(lean, POLE, RecordingSettings(episodes=3))
    assert recorded.n_episodes == recorded.terminated.sum() == len(recorded.finished_returns()) == 3


def test_no_two_purposes_share_an_episode_seed():
    spans = [(episode_seeds(p, 0)[0], episode_seeds(p, MAX_SEED)[-1]) for p in get_args(Purpose)]
    assert all(first[1] < second[0] for first, second in combinations(spans, 2))
    assert episode_seeds("training", 0)[0] == 0 and spans[0][1] > 2**32


def test_a_fall_does_not_end_an_endless_cartpole_but_stops_its_pay():
    def push_left(name):
        with Simulator(EnvironmentSettings(id=name), 1) as simulator:
            return next(simulator.play(lambda states: np.zeros(1, int), [0]))

    endless, ordinary = push_left("usn/EndlessCartPole-v0"), push_left("CartPole-v1")
    assert len(endless) == 500 and not endless.terminated
    assert endless.rewards[: len(ordinary)] == [1] * (len(ordinary) - 1) + [0]
    assert sum(endless.rewards) < 30
