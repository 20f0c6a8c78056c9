"""The conditions of audit_faults.py.

The audit was developed on LunarLander under the `development` conditions, with seeds from 100.
The `held_out` ones have other spans, rates and mixtures, and are for other tasks' recordings.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from usn.demonstrations import Demonstrations
from usn.noise import FaultyRecording, add_fault
from usn.runtime.seeds import random_stream

Step = Callable[[FaultyRecording, int, int], FaultyRecording]  # Given the seed and its own number.

LANDER_POSITIONS = [0, 1, 4, 6, 7]


def fault(kind: str, rate: float, **settings: Any) -> Step:
    return lambda faulty, seed, number: add_fault(
        faulty, kind, rate, seed + 1000 * number, **settings
    )


def on_states(change: Callable[[np.ndarray, np.random.Generator], np.ndarray]) -> Step:
    def step(faulty: FaultyRecording, seed: int, number: int) -> FaultyRecording:
        recorded = faulty.demonstrations
        finals, n_rows = recorded.final_observations, len(recorded)
        states = np.vstack([recorded.observations, *finals.values()])
        states = change(states, random_stream(seed, "states")).astype(np.float32)
        changed = replace(
            recorded,
            observations=states[:n_rows],
            final_observations=dict(zip(finals, states[n_rows:], strict=True)),
            environment=None,
        )
        return replace(faulty, demonstrations=changed)

    return step


def sensor_noise(spread: float) -> Step:
    """Gaussian, in standard deviations of each column."""
    return on_states(lambda x, stream: x + stream.normal(0, spread * x.std(0), x.shape))


def unrelated_columns(total: int) -> Step:
    return on_states(
        lambda x, stream: np.hstack([x, stream.normal(size=(len(x), total - x.shape[1]))])
    )


def slow_actuator(rows: int) -> Step:
    """Each command was given this many rows before its effect, and is logged rightly."""

    def step(faulty: FaultyRecording, seed: int, number: int) -> FaultyRecording:
        early = add_fault(faulty, "lag", 1, seed, rows=-rows)
        return replace(early, true_actions=early.demonstrations.actions)

    return step


def creeping_lag(every: int) -> Step:
    """The labels fall one more row behind after each so many steps."""

    def step(faulty: FaultyRecording, seed: int, number: int) -> FaultyRecording:
        recorded = faulty.demonstrations
        late = recorded.actions[np.arange(len(recorded)) - recorded.steps // every]
        return faulty.after("lag", replace(recorded, actions=late))

    return step


SUITES: dict[str, dict[str, list[Step]]] = {
    "development": {
        "none": [],
        "scattered": [fault("scattered", 0.25)],
        "stuck": [fault("stuck", 0.25)],
        "lost input": [fault("lost_input", 0.2)],
        "lag": [fault("lag", 0.3)],
        "growing lag": [fault("growing_lag", 1)],
        "creeping lag": [creeping_lag(80)],
        "swapped": [fault("swapped", 0.3, actions=[1, 3])],
        "leak": [fault("leak", 0.25)],
        "mixture": [
            *(fault("swapped", 0.2), fault("lag", 0.2)),
            *(fault("stuck", 0.1), fault("scattered", 0.1)),
        ],
        "region": [fault("region", 0.2, feature=1, end="high", softness=0, mistakes="pairflip")],
        "1,000 columns": [unrelated_columns(1000), fault("scattered", 0.21)],
        "no velocities": [on_states(lambda states, _: states[:, LANDER_POSITIONS])],
        "sensor noise": [sensor_noise(0.05)],
        "slow actuator": [slow_actuator(2)],
        "dropped rows": [fault("dropped_rows", 0.05)],
    },
    "held_out": {
        "none": [],
        "scattered": [fault("demonstrators", 0.15, relative_rates=[0, 1, 3])],
        "stuck": [fault("stuck", 0.15, shortest=8, longest=40)],
        "lost input": [fault("lost_input", 0.1, shortest=5, longest=150, action=1)],
        "lag": [fault("lag", 0.2, rows=[-2, 1, 5])],
        "growing lag": [fault("growing_lag", 0.5, rows=4)],
        "swapped": [fault("swapped", 0.15)],
        "leak": [fault("leak", 0.15, encoding="one_hot")],
        "mixture": [
            *(fault("scattered", 0.05), fault("lost_input", 0.1, shortest=10, longest=30)),
            *(fault("growing_lag", 0.2, rows=3), fault("dropped_rows", 0.02), fault("reset", 0.2)),
        ],
        "region": [fault("region", 0.15, feature=0, softness=0, mistakes="pairflip")],
        "sensor noise": [sensor_noise(0.02)],
        "slow actuator": [slow_actuator(1)],
    },
}


def add_condition(clean: Demonstrations, steps: list[Step], seed: int) -> FaultyRecording:
    faulty = add_fault(clean, "scattered", 0)
    for number, step in enumerate(steps):
        faulty = step(faulty, seed, number)
    return faulty
