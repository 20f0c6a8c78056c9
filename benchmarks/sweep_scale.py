"""Time `usn sweep`: more workers, a larger study, a repeat, and planning 10,000 policies.

Run it from a project whose experts and recordings are up to date, on an idle machine. It retrains
the policies of the studies that it times.

    python benchmarks/sweep_scale.py [workers] [size] [planning]
"""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

USN = Path(sys.executable).with_name("usn")
AFTER_RECORDING = "noise_injection,correlation_study,usn_training,evaluation"


def measure(title: str, *flags: str) -> None:
    """Print the wall time and the peak resident memory of a sweep with all its processes."""
    start, peak = time.perf_counter(), 0
    sweep = psutil.Popen([USN, "sweep", *flags], stdout=subprocess.DEVNULL)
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


def size() -> None:
    for seeds in (5, 50):
        flags = ["--pipelines", "noise_injection,usn_training", "--force", "--workers", "2"]
        measure(f"default study, {seeds} seeds", *flags, "--params", f"study.seeds={seeds}")


def planning() -> None:
    measure("planning 10,000 policies", "--dry-run", "--params", "study.seeds=500")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (workers, size, planning)}
    for name in sys.argv[1:] or parts:
        parts[name]()
