"""The toy task as an environment."""

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from tests.toy import best_actions, toy_observations
from usn.config.tasks import EnvironmentSettings

UNSEEN = toy_observations(500, seed=1)


class Quiz(gym.Env):
    """Episodes have one length, so surviving earns nothing."""

    observation_space, action_space = spaces.Box(-99, 99, (4,)), spaces.Discrete(3)

    def __init__(self, pay=1.0):
        self.pay, self.executed = pay, []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = self.np_random.normal(3, 2, 4).astype(np.float32)
        return self.state, {}

    def step(self, action):
        self.executed.append(action)
        reward = self.pay * (action == self.state[:3].argmax())
        return self.reset()[0], reward, False, False, {"score": reward}


class Dial(Quiz):
    action_space = spaces.Box(-1, 1, (1,))

    def step(self, action):
        return self.reset()[0], 0.0, False, False, {}


gym.register("Dial-v0", Dial, max_episode_steps=10)
gym.register("Quiz-v0", Quiz, max_episode_steps=10)
QUIZ = EnvironmentSettings(id="Quiz-v0")


def accuracy(policy):
    return (policy.predict(UNSEEN) == best_actions(UNSEEN)).mean()
