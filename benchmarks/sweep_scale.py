"""Time `usn sweep`: more workers, a larger study, a repeat, and planning 10,000 policies.

Run it from a project whose experts and recordings are up to date, on an idle machine. It retrains
the policies of the studies that it times.

    python benchmarks/sweep_scale.py [workers] [cores] [size] [planning]
"""

import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

USN = Path(sys.executable).with_name("usn")
AFTER_RECORDING = "noise_injection,correlation_study,usn_training,evaluation"


def measure(title: str, *flags: str, threads: str = "") -> None:
    """Print the wall time and the peak resident memory of a sweep with all its processes."""
    start, peak = time.perf_counter(), 0
    environment = os.environ | ({"OMP_NUM_THREADS": threads} if threads else {})
    sweep = psutil.Popen([USN, "sweep", *flags], stdout=subprocess.DEVNULL, env=environment)
    while sweep.poll() is None:
        with suppress(psutil.Error):
            processes = [sweep, *sweep.children(recursive=True)]
            peak = max(peak, sum(process.memory_info().rss for process in processes))
        time.sleep(0.25)
    if sweep.returncode:
        sys.exit(f"{title} failed.")
    print(f"{title}: {time.perf_counter() - start:.1f} s, {peak / 2**20:.0f} MiB", flush=True)


def workers() -> None:
    for count in ("2", "1"):
        flags = ["--env", "bc", "--pipelines", AFTER_RECORDING, "--force", "--workers", count]
        measure(f"bc study, {count} worker(s)", *flags)
    measure("bc study, repeated", "--env", "bc")


def cores() -> None:
    """As on a cluster, where a worker has one thread however many workers there are."""
    for count in ("2", "1"):
        flags = ["--env", "bc", "--pipelines", AFTER_RECORDING, "--force", "--workers", count]
        title = f"bc study on Acrobot, {count} worker(s) of one thread"
        measure(title, *flags, "--params", "study.tasks=acrobot", threads="1")


def size() -> None:
    """The default study's 100 policies and ten times as many, all of one method."""
    flags = ["--pipelines", "noise_injection,usn_training", "--force", "--workers", "2"]
    for seeds in (20, 200):
        measure(
            f"{5 * seeds} policies", *flags, "--params", f"study.methods=bc,study.seeds={seeds}"
        )


def planning() -> None:
    measure("planning 10,000 policies", "--dry-run", "--params", "study.seeds=500")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (workers, cores, size, planning)}
    for name in sys.argv[1:] or parts:
        parts[name]()
