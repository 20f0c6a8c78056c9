"""Time and peak memory of the audit as a file grows, with a peer beside it.

    python benchmarks/audit_scale.py DEMOS.parquet [--rows 50000 --rows 500000]

The file's episodes are repeated to reach each size, and a quarter of the labels are made wrong.
Continuous actions get the faults of audit_robots.py instead.
Each measurement has a fresh process; its peak memory includes the libraries and the data.
"""

import multiprocessing
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import click
import numpy as np
from audit_robots import with_faults
from label_peers import run_cleanlab
from robot_peers import PEERS

from usn.audit import audit_labels
from usn.demonstrations import Demonstrations, read_demonstrations
from usn.noise import add_fault

METHODS = {"usn audit": audit_labels, "cleanlab": run_cleanlab, **PEERS}
BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


def resized(original: Demonstrations, n_rows: int) -> Demonstrations:
    copies, rows = np.divmod(np.arange(n_rows), len(original))
    episodes = original.episodes[rows] + copies * original.n_episodes
    finals = {
        int(episodes[row]): original.final_observations[episode]
        for row in np.flatnonzero(np.isin(rows, original.last_rows))
        if (episode := int(original.episodes[rows[row]])) in original.final_observations
    }
    return Demonstrations(
        observations=original.observations[rows],
        actions=original.actions[rows],
        episodes=episodes,
        terminated=original.terminated[rows],
        truncated=original.truncated[rows],
        n_actions=original.n_actions,
        final_observations=finals,
        environment=original.environment,
        sequential=original.sequential,
    )


def measure(method: str, path: str, n_rows: int) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    original = read_demonstrations(path)
    if original.is_continuous:
        noisy = resized(with_faults(original, seed=0).demonstrations, n_rows)
    else:
        noisy = add_fault(resized(original, n_rows), "state_dependent", 0.25).demonstrations
    start = time.perf_counter()
    METHODS[method](noisy)
    seconds = time.perf_counter() - start
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * BYTES_PER_RSS_UNIT / 1e6


@click.command(help=__doc__)
@click.argument("demos")
@click.option("--rows", "sizes", multiple=True, default=(50_000, 500_000), show_default=True)
@click.option(
    "--method",
    "methods",
    multiple=True,
    type=click.Choice(list(METHODS)),
    default=list(METHODS)[:2],
)
def main(demos: str, sizes: tuple[int, ...], methods: tuple[str, ...]) -> None:
    print("| Method | Rows | Seconds | Peak MB |\n|---|---|---|---|")
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        for method in methods:
            for n_rows in sizes:
                seconds, megabytes = pool.submit(measure, method, demos, n_rows).result()
                print(f"| {method} | {n_rows:,} | {seconds:.1f} | {megabytes:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
