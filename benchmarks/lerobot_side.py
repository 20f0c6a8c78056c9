"""The part of lerobot_loader.py that runs in LeRobot's environment, and imports nothing of usn.

    python lerobot_side.py record FOLDER ARRAYS.npz
    python lerobot_side.py load FOLDER...    (writes FOLDER.npz)

Each camera frame shows its row's serial number as squares, so a frame out of place is noticed.
Below those, each joint moves a spot.
"""

import inspect
import json
import sys
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from lerobot.datasets.lerobot_dataset import LeRobotDataset

NAME, TASK, CAMERA = "local/arm", "reach", "observation.images.top"
FPS, SQUARE, GRID = 10, 16, 4
# Each starts at a frame, and the first and the last lie wholly in the waiting.
SUBTASKS = {"wait": 0, "reach": 7, "lift": 25, "drop": 41, "rest": 60}
HAS_LABELS = find_spec("lerobot.datasets.scores") is not None
BITS = 2 ** np.arange(GRID * GRID).reshape(GRID, GRID)


def picture(serial: int, state: np.ndarray) -> np.ndarray:
    squares = np.kron((serial & BITS) > 0, np.ones((SQUARE, SQUARE)))
    places = np.linspace(-3, 3, GRID * SQUARE)
    spots = np.exp(-((places - state[:, None]) ** 2)).repeat(2 * SQUARE, axis=0)
    return np.dstack([255 * np.vstack([squares, spots])] * 3).astype(np.uint8)


def serial_in(image: np.ndarray) -> int:
    squares = image.mean(axis=0)[: GRID * SQUARE].reshape(GRID, SQUARE, GRID, SQUARE)
    return int(BITS[squares.mean(axis=(1, 3)) > 0.5].sum())


def record(folder: str, path: str) -> None:
    arrays = dict(np.load(path))
    joints = {"dtype": "float32", "shape": (3,), "names": ["shoulder", "elbow", "wrist"]}
    camera = {"shape": picture(0, np.zeros(3)).shape, "names": ["height", "width", "channels"]}
    features = {"observation.state": joints, "action": joints, CAMERA: camera | {"dtype": "video"}}
    features["serial"] = {"dtype": "int64", "shape": (1,), "names": None}
    dataset = LeRobotDataset.create(NAME, FPS, features, root=folder)
    takes_task = "task" in inspect.signature(dataset.add_frame).parameters
    for episode in np.unique(arrays["episode"]):
        for row in np.flatnonzero(arrays["episode"] == episode):
            frame = {"observation.state": arrays["state"][row], "action": arrays["action"][row]}
            seen = arrays["seen"][row]
            frame |= {CAMERA: picture(seen, arrays["state"][seen]), "serial": np.array([row])}
            dataset.add_frame(*([frame, TASK] if takes_task else [frame | {"task": TASK}]))
        dataset.save_episode()
    if hasattr(dataset, "finalize"):
        dataset.finalize()
    if HAS_LABELS:
        add_labels(Path(folder))


def add_labels(folder: Path) -> None:
    """Subtasks as language entries and as SARM's spans, and each row's serial number as a score."""
    from lerobot.datasets import language
    from lerobot.datasets.scores import ScoreWriter

    entries = [
        {"role": "assistant", "content": name, "style": "subtask", "timestamp": frame / FPS}
        for name, frame in SUBTASKS.items()
    ]
    fields = {own.name: own.type for own in language.language_persistent_row_arrow_type()}
    kind = pa.list_(pa.struct(fields | {"tool_calls": pa.list_(pa.string())}))
    for path in folder.glob("data/*/*.parquet"):
        table = pq.read_table(path).replace_schema_metadata()
        column = pa.array([entries] * len(table), kind).cast(
            language.language_persistent_arrow_type()
        )
        pq.write_table(table.append_column(language.LANGUAGE_PERSISTENT, column), path)
    info = json.loads((folder / "meta/info.json").read_text())
    name = language.LANGUAGE_PERSISTENT
    info["features"][name] = language.language_feature_info()[name]
    (folder / "meta/info.json").write_text(json.dumps(info))

    starts = list(SUBTASKS.values())
    for path in folder.glob("meta/episodes/*/*.parquet"):
        table = pq.read_table(path)
        ends = [[start - 1 for start in (*starts[1:], n)] for n in table["length"].to_pylist()]
        spans = {"names": [[*SUBTASKS]] * len(ends), "start_frames": [starts] * len(ends)}
        for name, column in (spans | {"end_frames": ends}).items():
            table = table.append_column(f"dense_subtask_{name}", [column])
        pq.write_table(table, path)

    dataset = LeRobotDataset(NAME, root=folder)
    writer = ScoreWriter(dataset, "serial", info={})
    for number, episode in enumerate(dataset.meta.episodes):
        serials = np.arange(episode["dataset_from_index"], episode["dataset_to_index"])
        writer.write_episode(number, np.arange(len(serials)), {"score": serials})
    writer.finalize()


def read_labels(dataset: LeRobotDataset, items: list[dict]) -> dict[str, list]:
    from lerobot.datasets.language_render import active_at
    from lerobot.datasets.scores import load_scores
    from lerobot.rewards.sarm.sarm_utils import find_stage_and_tau

    def subtask(item: dict) -> str:
        entries = item["language_persistent"]
        return active_at(float(item["timestamp"]), persistent=entries, style="subtask")["content"]

    def stage(item: dict) -> int:
        episode = dataset.meta.episodes[int(item["episode_index"])]
        spans = (episode[f"dense_subtask_{own}"] for own in ("names", "start_frames", "end_frames"))
        frame = int(item["frame_index"])
        return find_stage_and_tau(frame, episode["length"], *spans, [*SUBTASKS], None)[0]

    scores = list(load_scores(dataset, "serial", download=False)["score"])
    return {"subtask": [*map(subtask, items)], "stage": [*map(stage, items)], "score": scores}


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
        **(read_labels(dataset, items) if HAS_LABELS else {}),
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
