"""The pass over a recording's videos. Each is decoded once, and only a sample's motion is kept."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from usn.audit.detectors.camera import FEWEST_VIDEOS, Camera, Shot
from usn.audit.faults import Fault
from usn.audit.models.continuous.robot import MOST_STATE_COLUMNS
from usn.audit.sampling import evenly
from usn.audit.screening import Screening
from usn.data.origin import Origin
from usn.formats.files import digest_of_contents
from usn.formats.opening import footage_of
from usn.formats.source import quote
from usn.repair.episodes import source_spans
from usn.runtime.cluster import Cluster
from usn.runtime.progress import progress_bar
from usn.runtime.seeds import random_stream
from usn.video.footage import Footage
from usn.video.viewing import view

SAMPLE_ROWS, SAMPLE_EPISODES = 15_000, 200


class Seen(NamedTuple):
    faults: Sequence[Fault]
    findings: Sequence[str]
    cameras: pd.DataFrame | None


def check_source(screening: Screening, origins: Sequence[Origin], cluster: Cluster) -> Seen:
    """The videos of the folder that the recordings first came from, if it has any."""
    paths = [Path(path) for origin in origins[:1] for path in origin.paths]
    if not (footage := next(filter(None, map(footage_of, paths)), None)):
        return Seen((), (), None)
    if len(paths) > 1:
        obstacle = "audit each folder alone for that"
    elif origins[0].options.split_at_missing or not screening.recorded.sequential:
        obstacle = "--split-at-missing and --unordered part the rows from their frames"
    elif len(origins) > 1 and [digest_of_contents(paths[0])] != origins[0].digests:
        obstacle = f"{paths[0].name} has changed since it was imported"
    else:
        return check_cameras(screening, footage, cluster)
    return Seen((), [f"The videos were not checked: {obstacle}."], None)


def check_cameras(screening: Screening, footage: Footage, cluster: Cluster) -> Seen:
    recorded, names = screening.judged, footage.cameras
    spans = source_spans(screening.recorded)
    order = random_stream(0, "audit", "cameras").permutation(list(spans)).tolist()
    so_far = np.cumsum([spans[number][1] - spans[number][0] for number in order])
    n_sampled = np.clip(np.searchsorted(so_far, SAMPLE_ROWS), 2 * FEWEST_VIDEOS, SAMPLE_EPISODES)
    states = recorded.observations.reshape(len(recorded), -1)
    columns = np.flatnonzero(np.ptp(evenly(states), axis=0))[:MOST_STATE_COLUMNS]
    wanted = [(number, *own) for number in order for own in footage.clips(number).items()]

    def shots() -> Iterator[tuple[str, Shot]]:
        viewings = cluster.map(view, (clip for *_, clip in wanted))
        with progress_bar("Checking videos", len(wanted)) as advance:
            for (number, name, _), viewing in zip(wanted, viewings, strict=True):
                rows = slice(*spans[number])
                own = states[rows, columns], _times(screening, rows), screening.is_stale[rows]
                yield name, Shot(spans[number], *own, viewing)
                advance()

    remaining = shots()
    sample = list(islice(remaining, int(n_sampled) * len(names)))
    cameras = {name: Camera(name, [own for key, own in sample if key == name]) for name in names}
    scenes = {name: camera.scene for name, camera in cameras.items()}
    found = {name: list[Fault]() for name in names}
    for name, shot in chain(sample, remaining):
        found[name] += cameras[name].faults_in(shot, scenes)
    faults = list[Fault]()
    for name, camera in cameras.items():
        faults += camera.faults_of_all(found[name], len(spans), footage.has_frame_for_each_row)
    for fault in faults:
        if fault.span:  # The import may have split its episode.
            first_end = int(recorded.last_rows[recorded.episodes[fault.span[0]]]) + 1
            fault.span = fault.span[0], min(fault.span[1], first_end)
    faults.sort(key=lambda fault: fault.span or (-1,))
    table = pd.DataFrame([camera.summary() for camera in cameras.values()])
    return Seen(faults, _findings(cameras), table)


def _findings(cameras: dict[str, Camera]) -> list[str]:
    """One for the cameras of which the same is said."""
    alike: dict[str, list[str]] = {}
    for name, camera in cameras.items():
        alike.setdefault(camera.in_words(), []).append(name)
    return [f"Camera{'s' * (len(own) > 1)} {quote(own)}: {words}." for words, own in alike.items()]


def _times(screening: Screening, rows: slice) -> np.ndarray | None:
    """From the episode's start, by its clock if that runs on, or else at the rate it claims."""
    recorded = screening.recorded
    if recorded.timestamps is not None and (np.diff(times := recorded.timestamps[rows]) > 0).all():
        return times - times[0]
    return np.arange(rows.stop - rows.start) / recorded.fps if recorded.fps else None
