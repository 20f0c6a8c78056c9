"""Disk, memory and speed on an Atari game. Run it on an idle machine.

    python benchmarks/frames.py DEMOS.parquet [memory] [updates] [rollouts]

DEMOS is a recording of a game. `memory` runs `usn train` on it, and on 500,000 steps made by
repeating it. The other two use DQN's network, and usn's times include building it.
`rollouts` compares with Gymnasium's wrappers, which need `pip install opencv-python-headless`.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from audit_scale import BYTES_PER_RSS_UNIT, resized

from usn.config.methods import MethodSettings
from usn.config.tasks import EnvironmentSettings
from usn.demonstrations import read_demonstrations, write_demonstrations
from usn.environments.rollouts import Simulator
from usn.learners.data import Member, Transitions
from usn.learners.training import train_stack
from usn.runtime.libraries import silence_d3rlpy

USN = Path(sys.executable).with_name("usn")
REPEATS, UPDATES, GAME_STEPS, GAMES = 5, 50, 300, 16


def memory(path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        large = Path(folder, "large.parquet")
        # In a process of its own: a child's peak memory starts from its parent's.
        subprocess.run([sys.executable, __file__, path, "--repeat-into", large], check=True)
        for file in (path, large):
            flags = ["--method", "bcq_usn", "--updates", "50", "--out", Path(folder, "policy")]
            training = subprocess.Popen([USN, "train", file, *flags])
            _, failed, usage = os.wait4(training.pid, 0)
            if failed:
                sys.exit("Training failed.")
            peak = usage.ru_maxrss * BYTES_PER_RSS_UNIT
            print(f"  {file.stat().st_size / 1e6:.1f} MB on disk, {peak / 1e9:.2f} GB to train")


def updates(path: Path) -> None:
    silence_d3rlpy()
    import d3rlpy

    from usn.d3rlpy import to_replay_buffer

    data = read_demonstrations(path)
    buffer, logger = to_replay_buffer(data, reward=0.01), d3rlpy.logging.NoopAdapterFactory()
    for learner in ("bc", "bcq", "cql"):
        config = getattr(d3rlpy.algos, f"Discrete{learner.upper()}Config")
        scaler = d3rlpy.preprocessing.PixelObservationScaler()
        theirs = config(batch_size=32, observation_scaler=scaler).create(device="cpu:0")
        fit = partial(
            theirs.fit, buffer, UPDATES, UPDATES, logger_adapter=logger, show_progress=False
        )
        compare(f"{learner} updates", UPDATES, partial(train, data, learner), UPDATES, fit)


def rollouts(path: Path) -> None:
    from ale_py.env import AtariEnv
    from gymnasium import wrappers

    data = read_demonstrations(path)
    policy, name = train(data, "bc").policies.member(), data.environment["id"]
    rom = "".join(f"_{c.lower()}" if c.isupper() else c for c in name[4:-3]).lstrip("_")
    wrapped = wrappers.FrameStackObservation(
        wrappers.AtariPreprocessing(AtariEnv(rom, frameskip=1)), 4
    )

    def one_wrapped() -> None:
        for seed in range(2):
            state = wrapped.reset(seed=seed)[0]
            for _ in range(GAME_STEPS):
                state = wrapped.step(policy.predict(state))[0]

    game = EnvironmentSettings(id=name, kwargs={"max_episode_steps": GAME_STEPS})
    with Simulator(game, GAMES) as simulator:
        steps = sum(map(len, simulator.play(policy.predict, range(GAMES))))
        batched = partial(simulator.returns, policy.predict, range(GAMES))
        compare("steps", steps, batched, 2 * GAME_STEPS, one_wrapped)


def train(data, learner: str):
    reward = {} if learner == "bc" else {"reward": {"source": "constant"}}
    budget = {"hidden": [512], "batch_size": 32, "updates": UPDATES, "early_stopping_below": 0}
    method = MethodSettings(
        learner={"kind": learner, **reward}, objective={"kind": "usn"}, training=budget
    )
    return train_stack(Transitions.of(data), [Member(0, data.actions)], method, device="cpu")


def compare(unit: str, our_work: int, ours: Callable, their_work: int, theirs: Callable) -> None:
    def rate(work: int, job: Callable) -> float:
        start = time.perf_counter()
        job()
        return work / (time.perf_counter() - start)

    # The first turn pays for imports and allocations.
    rates = np.array(
        [(rate(our_work, ours), rate(their_work, theirs)) for _ in range(REPEATS + 1)]
    )[1:]
    ratios = rates[:, 0] / rates[:, 1]
    print(
        f"{unit} per second: usn {median(rates[:, 0]):.0f}, peer {median(rates[:, 1]):.0f}; "
        f"{median(ratios):.2f} times ({min(ratios):.2f} to {max(ratios):.2f})"
    )


if __name__ == "__main__":
    demos, *names = sys.argv[1:]
    parts = {part.__name__: part for part in (memory, updates, rollouts)}
    if names[:1] == ["--repeat-into"]:
        write_demonstrations(resized(read_demonstrations(demos), 500_000), names[1])
    else:
        for name in names or parts:
            parts[name](Path(demos))
