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

# A noise kind with its rate and settings, or a function that changes the observations.
Change = Callable[[np.ndarray, np.random.Generator], np.ndarray]
Step = tuple[str, float, dict[str, Any]] | Change

LANDER_POSITIONS = [0, 1, 4, 6, 7]


def fault(kind: str, rate: float, **settings: Any) -> Step:
    return kind, rate, settings


def sensor_noise(spread: float) -> Change:
    """Gaussian, in standard deviations of each column."""
    return lambda states, stream: states + stream.normal(0, spread * states.std(0), states.shape)


def unrelated_columns(total: int) -> Change:
    return lambda states, stream: np.hstack(
        [states, stream.normal(size=(len(states), total - states.shape[1]))]
    )


SUITES: dict[str, dict[str, list[Step]]] = {
    "development": {
        "none": [],
        "scattered": [fault("scattered", 0.25)],
        "stuck": [fault("stuck", 0.25)],
        "lost input": [fault("lost_input", 0.2)],
        "lag": [fault("lag", 0.3)],
        "growing lag": [fault("growing_lag", 1)],
        "swapped": [fault("swapped", 0.3, actions=[1, 3])],
        "leak": [fault("leak", 0.25)],
        "mixture": [
            *(fault("swapped", 0.2), fault("lag", 0.2)),
            *(fault("stuck", 0.1), fault("scattered", 0.1)),
        ],
        "region": [fault("region", 0.2, feature=1, end="high", softness=0, mistakes="pairflip")],
        "1,000 columns": [unrelated_columns(1000), fault("scattered", 0.21)],
        "no velocities": [lambda states, _: states[:, LANDER_POSITIONS]],
        "sensor noise": [sensor_noise(0.05)],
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
    },
}


def add_condition(clean: Demonstrations, steps: list[Step], seed: int) -> FaultyRecording:
    faulty = add_fault(clean, "scattered", 0)
    for number, step in enumerate(steps):
        if callable(step):
            changed = _with_states(faulty.demonstrations, step, random_stream(seed, "states"))
            faulty = replace(faulty, demonstrations=changed)
        else:
            kind, rate, settings = step
            faulty = add_fault(faulty, kind, rate, seed + 1000 * number, **settings)
    return faulty


def _with_states(
    recorded: Demonstrations, change: Change, stream: np.random.Generator
) -> Demonstrations:
    finals = recorded.final_observations
    states = change(np.vstack([recorded.observations, *finals.values()]), stream).astype(np.float32)
    return replace(
        recorded,
        observations=states[: len(recorded)],
        final_observations=dict(zip(finals, states[len(recorded) :], strict=True)),
        environment=None,
    )
