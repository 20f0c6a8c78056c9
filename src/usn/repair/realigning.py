"""The rows that an episode loses when a late or early video is moved back."""

from collections.abc import Mapping

import numpy as np

from usn.errors import UsnError
from usn.repair.episodes import source_episodes, source_spans
from usn.repair.recordings import Recordings
from usn.video.footage import SPARE_FRAMES, Unreadable, frames_in, frames_per_row

# A camera with a rate of its own keeps no exact count.
LONGEST_SHORTFALL = 0.05
# By the source's own number of an episode, and by camera: frames, where late is positive.
Delays = Mapping[int, Mapping[str, int]]


def realign(
    recordings: Recordings, delays: Mapping[int, Mapping[str, int]], is_dropped: np.ndarray
) -> tuple[Delays, np.ndarray]:
    """From delays by the audit's episodes: the source's, and (N,) the rows left with no frame."""
    recorded, is_lost = recordings.demonstrations, np.zeros(len(is_dropped), bool)
    if not delays:
        return {}, is_lost
    if not (footage := recordings.format and recordings.format.footage(recordings.format.path)):
        raise UsnError(
            f"a video's lag is accepted, and {recordings.paths[0].name} has no videos. "
            "Apply the audit to their folder."
        )
    ids, found = source_episodes(recorded), dict[int, dict[str, int]]()
    spans = source_spans(recorded)
    for episode, by_camera in delays.items():
        rows = slice(*spans[int(ids[episode])])
        steps = recordings.rows[rows] - recordings.rows[rows.start]
        n_rows, times = int(steps[-1]) + 1, recorded.timestamps
        seconds = 0 if times is None else times[rows.stop - 1] - times[rows.start]
        rate = (n_rows - 1) / seconds if seconds > 0 else recorded.fps or 0
        for camera, clip in footage.clips(int(ids[episode])).items():
            if not by_camera.get(camera) or is_dropped[rows].all() or not clip.path.is_file():
                continue
            try:
                n_frames, fps = frames_in(clip)
            except Unreadable as error:
                raise UsnError(
                    f"{clip.path} cannot be moved: {error}. Drop its episode."
                ) from error
            found.setdefault(int(ids[episode]), {})[camera] = delay = by_camera[camera]
            frames = np.rint(steps * frames_per_row(n_frames, n_rows, fps, rate)) + delay
            if frames[-1] - delay > (1 + LONGEST_SHORTFALL) * n_frames + SPARE_FRAMES:
                raise UsnError(
                    f"{clip.path} cannot be moved: it has {n_frames:,} frames for {n_rows:,} rows. "
                    "Drop its episode."
                )
            is_lost[rows] |= (frames < 0) | (frames >= n_frames)
    is_lost &= ~is_dropped
    if is_lost.any() and (is_costly := is_lost & recordings.is_rewarded).any():
        raise UsnError(
            f"moving the video of episode {ids[recorded.episodes[is_costly.argmax()]]} would cut "
            "off a row that has a reward or marks a success. Reject that lag, or drop the episode."
        )
    return found, is_lost
