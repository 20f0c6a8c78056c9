"""A tiny game with a known answer, recorded as frames."""

import numpy as np

from usn.demonstrations import Demonstrations

SIDE = 40


def lamp_demonstrations(n_rows=600, seed=0, lamp_shows="the action to take"):
    """One of three lamps is lit, in a noisy picture. It may show the action that was just taken."""
    stream = np.random.default_rng(seed)
    actions = stream.integers(3, size=n_rows)
    lit = actions if lamp_shows == "the action to take" else np.roll(actions, 1)
    frames = stream.integers(40, size=(n_rows, SIDE, SIDE), dtype=np.uint8)
    for lamp in range(3):
        frames[lit == lamp, 10:20, 12 * lamp : 12 * lamp + 10] = 255
    return Demonstrations(
        observations=frames,
        actions=actions,
        episodes=np.arange(n_rows) // 100,
        terminated=np.arange(n_rows) % 100 == 99,
        truncated=np.zeros(n_rows, bool),
        n_actions=3,
        environment={"id": "Lamps", "kwargs": {}, "preprocessing": {"stack_size": 2}},
    )
