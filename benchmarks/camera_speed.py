"""The time and memory of the audit's camera pass, beside decoding alone.

    python benchmarks/camera_speed.py FOLDER [--times 1 --times 4]

The folder's episodes are repeated so many `times`, and so are its videos. Each measurement has a
fresh process, and the three ways take turns. The time of two workers includes their start.
"""

import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import click

WORKERS = {"decoding alone": 0, "one worker": 1, "two workers": 2}


def measure(way: str, folder: str, times: int) -> dict[str, float]:
    # Each Dask worker imports this script, and should not wait for these.
    from audit_scale import BYTES_PER_RSS_UNIT, resized

    from usn.audit.cameras import check_cameras
    from usn.audit.screening import Screening
    from usn.demonstrations import import_demonstrations
    from usn.formats.opening import footage_of
    from usn.runtime.cluster import Cluster
    from usn.video.footage import open_video

    original = import_demonstrations(folder).demonstrations
    footage, ids = footage_of(Path(folder)), original.source_episodes
    assert footage and ids is not None
    repeated = footage._replace(clips=lambda number: footage.clips(int(ids[number % len(ids)])))
    recorded = replace(resized(original, times * len(original)), fps=original.fps)
    clips = [own for n in range(recorded.n_episodes) for own in repeated.clips(n).values()]
    clips, start = [own for own in clips if own.path.exists()], time.perf_counter()
    if WORKERS[way]:
        with closing(Cluster(WORKERS[way])) as cluster:
            check_cameras(Screening(recorded), repeated, cluster)
    else:
        for clip in clips:
            with open_video(clip.path) as video:
                sum(1 for _ in video.frames(clip))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * BYTES_PER_RSS_UNIT / 1e6
    return {"videos": len(clips), "seconds": time.perf_counter() - start, "peak MB": peak}


@click.command(help=__doc__)
@click.argument("folder")
@click.option("--times", "sizes", multiple=True, default=(1,), show_default=True)
@click.option("--runs", default=3, show_default=True)
def main(folder: str, sizes: tuple[int, ...], runs: int) -> None:
    import pandas as pd

    context, rows = multiprocessing.get_context("spawn"), []
    for times in sizes * runs:
        for way in WORKERS:
            with ProcessPoolExecutor(1, context) as pool:
                rows.append({"way": way} | pool.submit(measure, way, folder, times).result())
    table = pd.DataFrame(rows).groupby(["videos", "way"]).agg(["median", "min", "max"])
    click.echo(table.round(1).to_string())


if __name__ == "__main__":
    main()
