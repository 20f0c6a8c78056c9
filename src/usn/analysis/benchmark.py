"""Model-updates per second, beside d3rlpy's `fit` on the same network, batch, data and threads."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from typing import Any

import numpy as np

from usn.config.methods import MethodSettings
from usn.config.study import StudySettings
from usn.config.tasks import EnvironmentSettings, RecordingSettings
from usn.demonstrations.value import Demonstrations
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
REFERENCE_UPDATES = 300
STACK_UPDATES = {64: 150, 256: 25}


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
    actor = random_actor(4, np.random.default_rng(0))
    data = record(actor, EnvironmentSettings(id="LunarLander-v3"), RecordingSettings(steps=20_000))
    timings = []
    with torch_threads(threads), progress_bar("Timing", len(CASES) * repeats) as advance:
        for learner, width in CASES:
            ours, theirs = _stack(data, learner, width), _reference(data, learner, width)
            ours(2), theirs(20)  # Imports and first allocations are not what is being timed.
            timing = Timing(learner, width, [], [])
            for _ in range(repeats):
                timing.ours.append(STACK_SIZE * _rate(ours, STACK_UPDATES[width]))
                timing.d3rlpy.append(_rate(theirs, REFERENCE_UPDATES))
                advance()
            timings.append(timing)
    return timings


def _rate(train: Callable[[int], Any], updates: int) -> float:
    start = time.perf_counter()
    train(updates)
    return updates / (time.perf_counter() - start)


def _stack(data: Demonstrations, learner: str, width: int) -> Callable[[int], Any]:
    transitions = Transitions.of(data)
    members = [Member(seed, data.actions) for seed in range(STACK_SIZE)]
    reward = {} if learner == "bc" else {"reward": {"source": "constant"}}

    def train(updates: int) -> Any:
        settings = {
            "learner": {"kind": learner, **reward},
            "objective": {"kind": "usn"},
            "training": {"hidden": (width, width), "batch_size": BATCH_SIZE, "updates": updates},
        }
        return train_stack(
            transitions, members, MethodSettings.model_validate(settings), device="cpu"
        )

    return train


def _reference(data: Demonstrations, learner: str, width: int) -> Callable[[int], Any]:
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
