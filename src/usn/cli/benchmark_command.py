"""`usn benchmark`: training speed beside d3rlpy's."""

from statistics import median

import click

from usn.cli.options import json_option, print_result


@click.command("benchmark")
@click.option("--threads", type=click.IntRange(min=1), help="For both sides; torch's by default.")
@click.option("--repeats", type=click.IntRange(min=1), default=5, show_default=True)
@json_option
def benchmark_command(threads: int | None, repeats: int, as_json: bool) -> None:
    """Time model-updates per second against d3rlpy's `fit`."""
    import torch

    from usn.analysis.benchmark import BATCH_SIZE, STACK_SIZE, run_benchmark

    threads = threads or torch.get_num_threads()
    timings = run_benchmark(threads, repeats)
    lines = [
        f"Model-updates per second at batch {BATCH_SIZE} on {threads} CPU thread(s); usn trains "
        f"{STACK_SIZE} at once. Median [range] of {repeats} repeats.",
        f"{'learner':8}{'MLP':>8}{'usn':>8}{'d3rlpy':>8}  speed-up",
    ]
    for timing in timings:
        lines.append(
            f"{timing.learner:8}{f'{timing.width}-{timing.width}':>8}{median(timing.ours):8.0f}"
            f"{median(timing.d3rlpy):8.0f}  {timing.speedup:.1f} "
            f"[{min(timing.speedups):.1f}, {max(timing.speedups):.1f}]"
        )
    result = {
        "speedup": {t.learner: t.speedup for t in timings if t.width == 64},
        "speedup_256": {t.learner: t.speedup for t in timings if t.width == 256},
        "threads": threads,
        "timings": [vars(timing) for timing in timings],
    }
    print_result(as_json, result, "\n".join(lines))
