"""The pass over a recording's videos. Each is decoded once, and only a sample's motion is kept."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from usn.audit.detectors.camera import Camera, Shot
from usn.audit.faults import Fault
from usn.audit.models.camera.viewing import view
from usn.audit.models.continuous.robot import MOST_STATE_COLUMNS
from usn.audit.sampling import FEWEST_EPISODES, evenly
from usn.audit.screening import Screening
from usn.formats.footage import Footage
from usn.repair.episodes import source_episodes
from usn.runtime.cluster import Cluster
from usn.runtime.progress import progress_bar
from usn.runtime.seeds import random_stream

SAMPLE_ROWS, SAMPLE_EPISODES = 15_000, 200


class Seen(NamedTuple):
    faults: Sequence[Fault]
    findings: Sequence[str]
    cameras: pd.DataFrame | None


NO_CAMERAS = Seen((), (), None)


def check_cameras(screening: Screening, footage: Footage, cluster: Cluster) -> Seen:
    recorded, names = screening.judged, footage.cameras
    spans = _source_spans(screening)
    order = random_stream(0, "audit", "cameras").permutation(list(spans)).tolist()
    so_far = np.cumsum([spans[number][1] - spans[number][0] for number in order])
    n_sampled = np.clip(np.searchsorted(so_far, SAMPLE_ROWS), 2 * FEWEST_EPISODES, SAMPLE_EPISODES)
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
    sample = list(islice(remaining, n_sampled * len(names)))
    cameras = {name: Camera(name, [own for key, own in sample if key == name]) for name in names}
    scenes = {name: camera.scene for name, camera in cameras.items()}
    found = {name: list[Fault]() for name in names}
    for name, shot in chain(sample, remaining):
        found[name] += cameras[name].faults_in(shot, scenes)
    faults = []
    for name, camera in cameras.items():
        faults += camera.faults_of_all(found[name], len(spans), footage.has_frame_for_each_row)
    for fault in faults:
        if fault.span:  # The import may have split its episode.
            first_end = int(recorded.last_rows[recorded.episodes[fault.span[0]]]) + 1
            fault.span = fault.span[0], min(fault.span[1], first_end)
    faults.sort(key=lambda fault: fault.span or (-1,))
    table = pd.DataFrame([camera.summary() for camera in cameras.values()])
    return Seen(faults, [camera.in_words() for camera in cameras.values()], table)


def _source_spans(screening: Screening) -> dict[int, tuple[int, int]]:
    """The rows of each of the source's episodes, by its own number."""
    recorded = screening.recorded
    ids = source_episodes(recorded)
    starts = np.flatnonzero(np.append(True, ids[1:] != ids[:-1]))
    bounds = pairwise([*recorded.first_rows[starts].tolist(), len(recorded)])
    return dict(zip(map(int, ids[starts]), bounds, strict=True))


def _times(screening: Screening, rows: slice) -> np.ndarray | None:
    """From the episode's start, by its clock if that runs on, or else at the rate it claims."""
    recorded = screening.recorded
    if recorded.timestamps is not None and (np.diff(times := recorded.timestamps[rows]) > 0).all():
        return times - times[0]
    return np.arange(rows.stop - rows.start) / recorded.fps if recorded.fps else None
