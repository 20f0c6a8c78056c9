"""A made-up arm, whose joints trail a smooth random command."""

import numpy as np
from scipy import ndimage

from usn.demonstrations import Demonstrations
from usn.spaces import ActionSpace, ObservationSpace

JOINTS = ("shoulder", "elbow", "wrist")
DELAYS = (2, 2, 6)


def record(n_episodes=30, length=120, commands_speed=False, seed=0, homes=True, task=0):
    """In degrees, at 20 rows a second. If it `homes`, every episode starts in one pose.

    With a `task`, episodes share a course of that size, and end where they start.
    """
    stream = np.random.default_rng(seed)
    shape = (n_episodes, length, len(JOINTS))
    away = 100 * ndimage.gaussian_filter1d(stream.normal(size=shape), 5, axis=1)
    if task:
        bow = np.sin(np.linspace(0, np.pi, length))[:, None] ** 2
        away = bow * (away / 3 + task * np.cos(np.linspace([0, 1, 2], [4, 2, 9], length)))
    wanted = [10, -20, 0] + away * (np.minimum(np.arange(length) / 10, 1)[:, None] if homes else 1)
    states = np.tile(wanted[:, :1], (1, length, 1))
    for step in range(1, length):
        seen = wanted[:, np.maximum(step - np.array(DELAYS), 0), range(len(JOINTS))]
        states[:, step] = states[:, step - 1] + 0.8 * (seen - states[:, step - 1])
    actions = 20 * np.diff(states, axis=1, append=states[:, -1:]) if commands_speed else wanted
    states = states + stream.normal(0, 0.05, shape)
    no_ends = np.zeros(n_episodes * length, bool)
    plain = ObservationSpace.of_array((len(JOINTS),), np.dtype(np.float32))
    return Demonstrations(
        states.reshape(-1, len(JOINTS)).astype(np.float32),
        actions.reshape(-1, len(JOINTS)).astype(np.float32),
        np.repeat(np.arange(n_episodes), length),
        no_ends,
        no_ends,
        len(JOINTS),
        observation_space=ObservationSpace(plain.gym, JOINTS),
        action_space=ActionSpace.of_channels(len(JOINTS), JOINTS),
        timestamps=np.tile(np.arange(length) / 20, n_episodes),
        fps=20,
    )
