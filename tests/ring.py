"""One small task with a known answer, behind every kind of space.

A marker stands on one of 8 places of a ring. The right move is its place modulo 4.
"""

import gymnasium as gym
import numpy as np
from gymnasium import spaces

MOVES = (-2, -1, 1, 2)
HALF = spaces.Box(0, 3, (2,))


def picture(place, side, brightest=255):
    image, step = np.zeros((side, side, 3), np.uint8), side // 8
    image[:step, place * step : (place + 1) * step, 1] = brightest
    return image


OBSERVATIONS = {
    "vector": (spaces.Box(0, 1, (8,)), lambda p: np.eye(8, dtype=np.float32)[p]),
    "discrete": (spaces.Discrete(8, start=1), lambda p: p + 1),
    "multi_discrete": (spaces.MultiDiscrete([2, 4]), lambda p: np.array(divmod(p, 4))),
    "tuple": (spaces.Tuple([spaces.Discrete(2), spaces.Discrete(4)]), lambda p: divmod(p, 4)),
    # Not in alphabetical order.
    "dict": (
        spaces.Dict([("within", spaces.Discrete(4)), ("half", HALF)]),
        lambda p: {"half": np.float32([p // 4, 1]), "within": p % 4},
    ),
    "grid": (spaces.Box(0, 255, (8, 8, 3), np.uint8), lambda p: picture(p, 8, brightest=3)),
    "screen": (spaces.Box(0, 255, (40, 40), np.uint8), lambda p: picture(p, 40)[..., 1]),
}
# Each with the action for each move.
ACTIONS = {
    "discrete": (spaces.Discrete(4), [0, 1, 2, 3]),
    "from_one": (spaces.Discrete(4, start=1), [1, 2, 3, 4]),
    "buttons": (spaces.MultiBinary(2), [[0, 0], [0, 1], [1, 0], [1, 1]]),
    "parts": (spaces.MultiDiscrete([2, 2], start=[-1, 5]), [[-1, 5], [-1, 6], [0, 5], [0, 6]]),
}
PAIRINGS = [
    ("vector", "buttons"),
    ("discrete", "from_one"),
    ("multi_discrete", "parts"),
    ("tuple", "discrete"),
    ("dict", "from_one"),
    ("grid", "buttons"),
    ("screen", "discrete"),
]
STEPS = 5


class Ring(gym.Env):
    def __init__(self, sees="vector", takes="discrete", reverses_keys=False):
        self.observation_space, self.observe = OBSERVATIONS[sees]
        self.action_space, self.actions = ACTIONS[takes]
        if reverses_keys:
            self.observation_space = spaces.Dict(list(self.observation_space.items())[::-1])

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.steps = int(self.np_random.integers(8)), 0
        return self.observe(self.place), {}

    def step(self, action):
        assert self.action_space.contains(np.asarray(action, self.action_space.dtype))
        move = self.actions.index(np.asarray(action).tolist())
        reward = float(move == self.place % 4)
        self.place, self.steps = (self.place + MOVES[move]) % 8, self.steps + 1
        return self.observe(self.place), reward, False, self.steps == STEPS, {}


def settings(sees, takes, **others):
    return {"id": f"{__name__}.Ring", "kwargs": {"sees": sees, "takes": takes, **others}}
