"""A CartPole on which staying alive earns nothing."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.envs.classic_control import CartPoleEnv


class EndlessCartPole(CartPoleEnv):
    """Episodes never end early. A step pays 1 while pole and cart are within CartPole's limits.

    On the ordinary task any positive reward teaches balancing, so it cannot test imitation.
    """

    def __init__(self, render_mode: str | None = None) -> None:
        super().__init__(render_mode=render_mode)
        self.observation_space = spaces.Box(-np.inf, np.inf, (4,), np.float32)

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        state, _, has_fallen, _, info = super().step(action)
        self.steps_beyond_terminated = None
        state[2] = math.remainder(state[2], math.tau)
        return state, float(not has_fallen), False, False, info
