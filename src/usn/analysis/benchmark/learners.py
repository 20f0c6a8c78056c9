"""Model-updates per second, beside d3rlpy's `fit` on the same network, batch, data and threads."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from typing import Any

import numpy as np

from usn.config.grids import StudySettings
from usn.config.methods import MethodSettings
from usn.config.tasks import EnvironmentSettings, RecordingSettings
from usn.data.value import Demonstrations
from usn.environments.recording import record
from usn.environments.rollouts import random_actor
from usn.learners.data import Member, Transitions
from usn.learners.training import train_stack
from usn.runtime.devices import torch_threads
from usn.runtime.libraries import silence_d3rlpy
from usn.runtime.progress import progress_bar

BATCH_SIZE = 128
STACK_SIZE = StudySettings.model_fields["stack_size"].default
CASES = (("bc", 64), ("bcq", 64), ("cql", 64), ("bc", 256))
REFERENCE_UPDATES, SINGLE_UPDATES = 300, 1000
STACK_UPDATES = {64: 150, 256: 25}
Trainer = Callable[[int], Any]  # It makes this many updates.


@dataclass(frozen=True)
class Timing:
    """Model-updates per second, in each repeat."""

    learner: str
    width: int
    ours: list[float]
    d3rlpy: list[float]

    @property
    def speedups(self) -> list[float]:
        return [ours / theirs for ours, theirs in zip(self.ours, self.d3rlpy, strict=True)]

    @property
    def speedup(self) -> float:
        return median(self.speedups)


def run_benchmark(threads: int, repeats: int) -> list[Timing]:
    """Time a stack with the USN loss against d3rlpy's stock learner, turn and turn about.

    d3rlpy has no curiosity module, so both Q-learners get a constant reward.
    """
    data, timings = random_play(), []
    with torch_threads(threads), progress_bar("Timing", len(CASES)) as advance:
        for learner, width in CASES:
            ours = stack_trainer(data, learner, width, "usn", STACK_SIZE)
            theirs = _reference(data, learner, width)
            rates = _in_turn(ours, theirs, STACK_SIZE, STACK_UPDATES[width], repeats)
            timings.append(Timing(learner, width, *rates))
            advance()
    return timings


def time_one_policy(threads: int, repeats: int) -> Timing:
    """Plain behavioural cloning on both sides."""
    data = random_play()
    with torch_threads(threads):
        ours, theirs = stack_trainer(data, "bc", 64, "ce", 1), _reference(data, "bc", 64)
        return Timing("bc", 64, *_in_turn(ours, theirs, 1, SINGLE_UPDATES, repeats))


def random_play() -> Demonstrations:
    actor = random_actor(4, np.random.default_rng(0))
    return record(actor, EnvironmentSettings(id="LunarLander-v3"), RecordingSettings(steps=20_000))


def _in_turn(
    ours: Trainer, theirs: Trainer, members: int, updates: int, repeats: int
) -> tuple[list[float], list[float]]:
    ours(2), theirs(20)  # Imports and first allocations are not what is being timed.
    own, others = [], []
    for _ in range(repeats):
        own.append(members * _rate(ours, updates))
        others.append(_rate(theirs, REFERENCE_UPDATES))
    return own, others


def _rate(train: Trainer, updates: int) -> float:
    start = time.perf_counter()
    train(updates)
    return updates / (time.perf_counter() - start)


def stack_trainer(
    data: Demonstrations, learner: str, width: int, objective: str, size: int
) -> Trainer:
    transitions = Transitions.of(data)
    members = [Member(seed, data.actions) for seed in range(size)]
    reward = {} if learner == "bc" else {"reward": {"source": "constant"}}

    def train(updates: int) -> Any:
        settings = {
            "learner": {"kind": learner, **reward},
            "objective": {"kind": objective},
            "training": {"hidden": (width, width), "batch_size": BATCH_SIZE, "updates": updates},
        }
        return train_stack(
            transitions, members, MethodSettings.model_validate(settings), device="cpu"
        )

    return train


def _reference(data: Demonstrations, learner: str, width: int) -> Trainer:
    silence_d3rlpy()
    import d3rlpy

    from usn.d3rlpy import to_replay_buffer

    config = getattr(d3rlpy.algos, f"Discrete{learner.upper()}Config")
    encoder = d3rlpy.models.VectorEncoderFactory([width, width])
    algorithm = config(batch_size=BATCH_SIZE, encoder_factory=encoder).create(device="cpu:0")
    buffer = to_replay_buffer(data, reward=0.01)
    return lambda updates: algorithm.fit(
        buffer,
        n_steps=updates,
        n_steps_per_epoch=updates,
        logger_adapter=d3rlpy.logging.NoopAdapterFactory(),
        show_progress=False,
    )
