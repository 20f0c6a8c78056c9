"""The part of lerobot_loader.py that runs in LeRobot's environment, and imports nothing of usn.

    python lerobot_side.py record FOLDER ARRAYS.npz
    python lerobot_side.py load FOLDER...    (writes FOLDER.npz)

Each camera frame shows its row's serial number as squares, so a frame out of place is noticed.
"""

import inspect
import sys
from importlib.metadata import version

import numpy as np
from lerobot.datasets.lerobot_dataset import LeRobotDataset

NAME, TASK, CAMERA = "local/arm", "reach", "observation.images.top"
FPS, SQUARE, GRID = 10, 16, 4
BITS = 2 ** np.arange(GRID * GRID).reshape(GRID, GRID)


def picture(serial: int) -> np.ndarray:
    squares = np.kron((serial & BITS) > 0, np.ones((SQUARE, SQUARE)))
    return np.dstack([255 * squares] * 3).astype(np.uint8)


def serial_in(image: np.ndarray) -> int:
    squares = image.mean(axis=0).reshape(GRID, SQUARE, GRID, SQUARE).mean(axis=(1, 3))
    return int(BITS[squares > 0.5].sum())


def record(folder: str, path: str) -> None:
    arrays = dict(np.load(path))
    joints = {"dtype": "float32", "shape": (3,), "names": ["shoulder", "elbow", "wrist"]}
    camera = {"shape": picture(0).shape, "names": ["height", "width", "channels"]}
    features = {"observation.state": joints, "action": joints, CAMERA: camera | {"dtype": "video"}}
    features["serial"] = {"dtype": "int64", "shape": (1,), "names": None}
    dataset = LeRobotDataset.create(NAME, FPS, features, root=folder)
    takes_task = "task" in inspect.signature(dataset.add_frame).parameters
    for episode in np.unique(arrays["episode"]):
        for row in np.flatnonzero(arrays["episode"] == episode):
            frame = {"observation.state": arrays["state"][row], "action": arrays["action"][row]}
            frame |= {CAMERA: picture(row), "serial": np.array([row])}
            dataset.add_frame(*([frame, TASK] if takes_task else [frame | {"task": TASK}]))
        dataset.save_episode()
    if hasattr(dataset, "finalize"):
        dataset.finalize()


def load(folder: str) -> None:
    """Every row as a training loop would get it, with the next action, and the statistics."""
    ahead = {"action": [0, 1 / FPS]}
    dataset = LeRobotDataset(NAME, root=folder, video_backend="pyav", delta_timestamps=ahead)
    items = [dataset[row] for row in range(len(dataset))]
    keys = ["action", "action_is_pad", "serial", "episode_index", "frame_index", "index"]
    np.savez(
        f"{folder}.npz",
        **{key: np.array([item[key].numpy() for item in items]) for key in keys},
        **{name: dataset.meta.stats["action"][name] for name in ("min", "max", "mean", "std")},
        shown=[serial_in(item[CAMERA].numpy()) for item in items],
        n_episodes=dataset.num_episodes,
        versions=f"lerobot {version('lerobot')}, {dataset.meta._version}",
    )


if __name__ == "__main__":
    if sys.argv[1] == "record":
        record(*sys.argv[2:])
    else:
        for folder in sys.argv[2:]:
            load(folder)
