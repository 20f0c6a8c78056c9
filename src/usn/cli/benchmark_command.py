"""`usn benchmark`: training speed beside d3rlpy's, stable-baselines3's and the processor's."""

from collections.abc import Sequence
from statistics import median
from typing import Any

import click

from usn.cli.options import json_option, print_result

Report = tuple[dict[str, Any], list[str]]
PARTS = ("stacks", "single", "limit", "ppo")


@click.command("benchmark")
@click.option("--threads", type=click.IntRange(min=1), help="For both sides; torch's by default.")
@click.option("--repeats", type=click.IntRange(min=1), default=5, show_default=True)
@click.option("--only", type=click.Choice(PARTS), multiple=True, help="Leave the other parts out.")
@click.option(
    "--ppo-steps",
    type=click.IntRange(min=1),
    default=61_440,
    show_default=True,
    help="For each seed. It takes some 400,000 to learn to land.",
)
@json_option
def benchmark_command(
    threads: int | None, repeats: int, only: tuple[str, ...], ppo_steps: int, as_json: bool
) -> None:
    """Time training against d3rlpy, stable-baselines3 and the matrix-product limit."""
    import torch

    threads = threads or torch.get_num_threads()
    parts = {
        "stacks": lambda: _stacks(threads, repeats),
        "single": lambda: _single(threads, repeats),
        "limit": lambda: _limit(threads, repeats),
        "ppo": lambda: _ppo(ppo_steps, repeats),
    }
    result: dict[str, Any] = {"threads": threads}
    lines = [f"On {threads} CPU thread(s). Median [range] of {repeats} repeats."]
    for name in dict.fromkeys(only or PARTS):
        figures, text = parts[name]()
        result |= figures
        lines += ["", *text]
    print_result(as_json, result, "\n".join(lines))


def _stacks(threads: int, repeats: int) -> Report:
    from usn.analysis.benchmark import BATCH_SIZE, STACK_SIZE, run_benchmark

    timings = run_benchmark(threads, repeats)
    lines = [
        f"Model-updates per second at batch {BATCH_SIZE}; usn trains {STACK_SIZE} at once.",
        f"{'learner':8}{'MLP':>8}{'usn':>8}{'d3rlpy':>8}  speed-up",
        *(
            f"{t.learner:8}{f'{t.width}-{t.width}':>8}{median(t.ours):8.0f}"
            f"{median(t.d3rlpy):8.0f}  {_spread(t.speedups)}"
            for t in timings
        ),
    ]
    return {
        "speedup": {t.learner: t.speedup for t in timings if t.width == 64},
        "speedup_256": {t.learner: t.speedup for t in timings if t.width == 256},
        "timings": [vars(timing) for timing in timings],
    }, lines


def _single(threads: int, repeats: int) -> Report:
    from usn.analysis.benchmark.learners import time_one_policy

    timing = time_one_policy(threads, repeats)
    line = (
        f"One BC policy alone: {median(timing.ours):.0f} updates a second against d3rlpy's "
        f"{median(timing.d3rlpy):.0f}, which is {_spread(timing.speedups)} times."
    )
    return {"single": vars(timing) | {"speedup": timing.speedup}}, [line]


def _limit(cores: int, repeats: int) -> Report:
    from usn.analysis.benchmark.limit import measure_utilisation

    used = measure_utilisation(cores, repeats)
    limit = _spread([rate / 1e9 for rate in used.limit], ".0f")
    lines = [f"With a process for each core, the matrix-product limit is {limit} GFLOP/s."]
    lines += [
        f"BC at 64-64 with the {kind} loss makes {median(rates):.0f} model-updates a second: "
        f"{_spread(used.shares(kind), '.0%')} of that."
        for kind, rates in used.updates.items()
    ]
    shares = {kind: median(used.shares(kind)) for kind in used.updates}
    return {"limit": vars(used) | {"share": shares}}, lines


def _ppo(steps: int, repeats: int) -> Report:
    from usn.analysis.benchmark.ppo import MEMBERS, time_ppo
    from usn.analysis.statistics import estimate
    from usn.analysis.tables import format_estimate

    timing = time_ppo(steps, repeats)
    ours, theirs = (
        format_estimate(*estimate(r)) for r in (timing.our_returns, timing.their_returns)
    )
    lines = [
        f"PPO with {MEMBERS} members, on one thread: {median(timing.ours):.0f} LunarLander steps a "
        f"second against stable-baselines3's {median(timing.stable_baselines3):.0f}, which is "
        f"{_spread(timing.speedups)} times.",
        f"The simulator alone makes {median(timing.simulator):.0f}.",
        f"Mean return [95% interval] after {timing.steps:,} steps each: {ours} against {theirs}.",
    ]
    return {"ppo": vars(timing) | {"speedup": median(timing.speedups)}}, lines


def _spread(values: Sequence[float], style: str = ".1f") -> str:
    return f"{median(values):{style}} [{min(values):{style}}, {max(values):{style}}]"
