"""Independent random streams, and episode seeds that no two purposes share."""

from typing import Literal, get_args
from zlib import crc32

import numpy as np

Purpose = Literal["training", "checkpoint_choice", "recording", "probing", "evaluation"]

MAX_SEED = 2**32 - 1
MAX_EPISODES = 2**20


def random_stream(seed: int, *names: str | int) -> np.random.Generator:
    """The stream of one seed for one named use; other names give independent streams."""
    keys = [crc32(name.encode()) if isinstance(name, str) else name for name in names]
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=keys))


def episode_seeds(purpose: Purpose, seed: int, count: int = MAX_EPISODES) -> range:
    """Seeds for `env.reset`. Each purpose and seed has a range of its own.

    Training has the lowest ranges, where the 32-bit seeds that other libraries choose also fall.
    """
    start = (get_args(Purpose).index(purpose) * (MAX_SEED + 1) + seed) * MAX_EPISODES
    return range(start, start + count)
