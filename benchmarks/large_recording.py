"""Time and peak memory of `usn audit` and `usn apply` on a recording of DROID's size.

    python benchmarks/large_recording.py FOLDER [--rows 27000000] [--layout parquet]

A made-up arm's 7 joints trail smooth commands, and its state is their angles and speeds. One
channel is off in 1% of the episodes. Each command runs in a fresh process. At the full size, the
recording, its audit and its copy take about 12 GB in FOLDER. A recording that is there is reused.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

FPS, N_JOINTS, N_STEPS, EPISODES_IN_A_FILE = 15, 7, 355, 1000
OFFSET, FAULTY_EVERY = 0.3, 100
QUANTILES = (1, 10, 50, 90, 99)
BYTES_PER_RSS_UNIT = 1 if sys.platform == "darwin" else 1024

# By key, (episodes, steps) or (episodes, steps, channels).
Columns = dict[str, np.ndarray]


def record(episodes: np.ndarray) -> Columns:
    random, size = np.random.default_rng(episodes[0]), (len(episodes), 1, N_JOINTS)
    frames = np.tile(np.arange(N_STEPS), (len(episodes), 1))
    commands = random.normal(0, 0.3, size) + sum(
        np.sin(frames[..., None] * random.uniform(0.01, 0.1, size) + random.uniform(0, 7, size)) / 3
        for _ in range(2)
    )
    angles = commands.copy()
    for step in range(1, N_STEPS):
        angles[:, step] = 0.6 * angles[:, step - 1] + 0.4 * commands[:, step - 1]
    speeds = np.diff(angles, axis=1, prepend=angles[:, :1]) * FPS
    states = np.dstack([angles, speeds])
    states += random.normal(0, 1e-3, states.shape)
    faulty = np.flatnonzero(episodes % FAULTY_EVERY == 1)
    commands[faulty, :, episodes[faulty] % N_JOINTS] += OFFSET
    return {
        "observation.state": states.astype(np.float32),
        "action": commands.astype(np.float32),
        "timestamp": (frames / FPS).astype(np.float32),
        "frame_index": frames,
        "episode_index": frames * 0 + episodes[:, None],
        "index": frames + N_STEPS * episodes[:, None],
        "task_index": frames * 0,
    }


def recordings(n_rows: int) -> Iterator[Columns]:
    episodes = np.arange(-(-n_rows // N_STEPS))
    return map(record, np.split(episodes, episodes[EPISODES_IN_A_FILE::EPISODES_IN_A_FILE]))


def as_lists(rows: np.ndarray) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[-1])


def save_table(n_rows: int, path: Path) -> None:
    """A column for each number."""

    def table(own: Columns) -> pa.Table:
        columns = {"episode": own["episode_index"].ravel(), "timestamp": own["timestamp"].ravel()}
        for title, key in [("obs", "observation.state"), ("action", "action")]:
            columns |= {f"{title}_{n}": v.T.ravel() for n, v in enumerate(own[key].T)}
        return pa.table(columns)

    with pq.ParquetWriter(path, table(record(np.arange(1))).schema) as writer:
        for own in recordings(n_rows):
            writer.write_table(table(own))


def statistics(values: np.ndarray) -> Columns:
    """(episodes, channels) each."""
    values = np.atleast_3d(values).astype(float)
    found = {name: getattr(values, name)(axis=1) for name in ("min", "max", "mean", "std")}
    found["count"] = np.full((len(values), 1), N_STEPS)
    quantiles = np.percentile(values, QUANTILES, axis=1)
    return found | {f"q{q:02d}": own for q, own in zip(QUANTILES, quantiles, strict=True)}


def pooled(episodes: pa.Table, key: str) -> dict[str, list[float]]:
    def column(name: str) -> np.ndarray:
        values = episodes[f"stats/{key}/{name}"].combine_chunks().flatten().to_numpy()
        return values.reshape(len(episodes), -1)

    means = column("mean")
    found = {"min": column("min").min(0), "max": column("max").max(0), "mean": means.mean(0)}
    found["std"] = np.sqrt((column("std") ** 2).mean(0) + means.var(0))
    found["count"] = column("count").sum(0)
    found |= {f"q{q:02d}": column(f"q{q:02d}").mean(0) for q in QUANTILES}
    return {name: own.tolist() for name, own in found.items()}


def save_lerobot(n_rows: int, folder: Path) -> None:
    """Version 3.0, with a row group and statistics for each episode, as LeRobot writes it."""
    for name in ("data", "meta/episodes"):
        (folder / name / "chunk-000").mkdir(parents=True)
    listed = []
    for number, own in enumerate(recordings(n_rows)):
        rows = pa.table({k: as_lists(v) if v.ndim > 2 else v.ravel() for k, v in own.items()})
        pq.write_table(rows, folder / f"data/chunk-000/file-{number:03d}.parquet", N_STEPS)
        starts = own["index"][:, 0]
        about = {"episode_index": own["episode_index"][:, 0], "length": starts * 0 + N_STEPS}
        about |= {"data/chunk_index": starts * 0, "data/file_index": starts * 0 + number}
        about |= {"dataset_from_index": starts, "dataset_to_index": starts + N_STEPS}
        for key, values in own.items():
            about |= {f"stats/{key}/{n}": as_lists(v) for n, v in statistics(values).items()}
        listed.append(pa.table(about | {"tasks": [["wave"]] * len(starts)}))
    pq.write_table(
        episodes := pa.concat_tables(listed), folder / "meta/episodes/chunk-000/file-000.parquet"
    )
    pd.DataFrame({"task_index": [0]}, ["wave"]).to_parquet(folder / "meta/tasks.parquet")
    info = {
        "codebase_version": "v3.0",
        "fps": FPS,
        "total_episodes": len(episodes),
        "total_frames": len(episodes) * N_STEPS,
        "total_tasks": 1,
        "data_path": "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet",
        "features": {
            k: {"dtype": str(v.dtype), "shape": v.shape[2:] or [1]} for k, v in own.items()
        },
    }
    (folder / "meta/info.json").write_text(json.dumps(info))
    (folder / "meta/stats.json").write_text(json.dumps({key: pooled(episodes, key) for key in own}))


LAYOUTS = {"parquet": (save_table, ".parquet"), "lerobot": (save_lerobot, "")}


def measure(*arguments: object) -> tuple[float, float]:
    """The seconds and the peak gigabytes of a `usn` command. Its output goes with its bars."""
    command = [sys.executable, "-c", "from usn.cli import main; main()", *map(str, arguments)]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=sys.stderr) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(f"`usn {arguments[0]}` failed.")
    return time.perf_counter() - start, usage.ru_maxrss * BYTES_PER_RSS_UNIT / 1e9


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--rows", "n_rows", default=27_000_000, show_default=True)
@click.option(
    "--layout", "layouts", multiple=True, type=click.Choice(list(LAYOUTS)), default=list(LAYOUTS)
)
def main(folder: Path, n_rows: int, layouts: tuple[str, ...]) -> None:
    lines = ["| Layout | Rows | Command | Seconds | Peak GB |", "|---|---|---|---|---|"]
    for layout in layouts:
        (save, suffix), work = LAYOUTS[layout], folder / f"{layout}_{n_rows}"
        source, audit, fixed = work / f"arm{suffix}", work / "audit", work / f"fixed{suffix}"
        if not source.exists():
            work.mkdir(parents=True)
            save(n_rows, partial := work / "unfinished")
            partial.rename(source)
        for command, given, out in [("audit", source, audit), ("apply", audit, fixed)]:
            seconds, peak = measure(command, given, "--out", out, "--force")
            lines.append(
                f"| {layout} | {n_rows:,} | `usn {command}` | {seconds:.0f} | {peak:.2f} |"
            )
    click.echo("\n".join(lines))


if __name__ == "__main__":
    main()
