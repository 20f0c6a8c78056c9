"""The made-up arm on film: each joint moves a bright spot."""

import av
import numpy as np

from tests.audit.arm import record
from tests.formats.robots import CAMERA, FPS, save_lerobot
from usn.formats.lerobot.metadata import Metadata
from usn.video.footage import open_video

N_EPISODES, LENGTH = 12, 150
ARM = record(N_EPISODES, LENGTH)
STATES, ACTIONS = (own.reshape(N_EPISODES, LENGTH, 3) for own in (ARM.observations, ARM.actions))


def pictures(states):
    """(frames, 48, 64) grey."""
    down, across = np.ogrid[:48, :64]
    places = 32 + (states - [10, -20, 0])[..., None, None] / 3
    spots = np.exp(
        -((across - places) ** 2 + (down - np.array([10, 24, 38])[:, None, None]) ** 2) / 60
    )
    return (30 + 200 * spots.sum(axis=1).clip(0, 1)).astype(np.uint8)


def film(path, frames, fps=FPS):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", fps, {"preset": "ultrafast", "crf": "12"})
        stream.height, stream.width = frames.shape[1:]
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "gray")))
        container.mux(stream.encode())


def episodes():
    return [
        {"state": state, "action": action, "shade": np.zeros(LENGTH, int)}
        for state, action in zip(STATES, ACTIONS, strict=True)
    ]


def clip_of(folder, episode):
    return Metadata.read(folder).clips(episode)[CAMERA]


def save_filmed(folder, version="v2.1", late=0):
    save_lerobot(episodes(), folder, version)
    frames = [pictures(own)[np.maximum(np.arange(LENGTH) - late, 0)] for own in STATES]
    for episode, own in enumerate(frames if version == "v2.1" else [np.concatenate(frames)]):
        film(clip_of(folder, episode).path, own)
    return folder


def frames_of(clip):
    with open_video(clip.path) as video:
        return np.array([frame.to_ndarray(format="gray") for frame in video.frames(clip)])
