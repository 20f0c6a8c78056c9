"""A small arm's recording, and programs that save it as robots' recorders do."""

import json
from pathlib import Path

import h5py
import imageio_ffmpeg
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import zarr

FPS, LENGTHS, CAMERA = 10, [6, 4, 5], "observation.images.top"
JOINTS = ["elbow", "wrist"]
EPISODES = np.repeat([0, 1, 2], LENGTHS)
STATES = (np.arange(45).reshape(15, 3) / 8 - 2 - EPISODES[:, None]).astype(np.float32)
ACTIONS = (STATES[:, :2] / 2 + 1 / 32).astype(np.float32)


def arm(actions=ACTIONS, kept=slice(None)):
    """Each episode's arrays. `shade` is the grey of each step's camera frame."""
    arrays = {"state": STATES, "action": actions, "shade": 20 + 15 * np.arange(15)}
    numbers = EPISODES[kept]
    return [{k: v[kept][numbers == n] for k, v in arrays.items()} for n in np.unique(numbers)]


def joined(episodes, key):
    return np.concatenate([episode[key] for episode in episodes])


def _lists(rows):
    return (
        pa.FixedSizeListArray.from_arrays(_lists(np.concatenate(rows)), rows.shape[1])
        if rows.ndim > 1
        else rows
    )


def _statistics(columns, quantiles=()):
    def of(values):
        count, values = len(values), values.reshape(-1, values.shape[-1] if values.ndim > 1 else 1)
        exact = values.astype(float)
        found = {"min": values.min(0), "max": values.max(0), "mean": exact.mean(0)}
        found |= {"std": exact.std(0), "count": np.array([count])}
        found |= {f"q{q:02d}": np.quantile(exact, q / 100, axis=0) for q in quantiles}
        return {name: value.tolist() for name, value in found.items()}

    return {key: of(values) for key, values in columns.items()}


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def _write_table(path, table):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table.replace_schema_metadata({"huggingface": "{}"}), path)


def write_video(path, shades, is_real=True, fps=FPS):
    _write(path, " ".join(map(str, shades)))
    if is_real:
        video = imageio_ffmpeg.write_frames(str(path), (32, 32), fps=fps, quality=9)
        video.send(None)
        for shade in shades:
            video.send(np.full((32, 32, 3), shade, np.uint8))
        video.close()


def shades_of(video):
    _, *frames = imageio_ffmpeg.read_frames(str(video))
    return [np.frombuffer(frame, np.uint8).mean() for frame in frames]


def save_lerobot(episodes, folder, version="v2.1", keys=None, real_videos=False):
    """`keys` gives an episode's columns by their keys, in place of the usual two."""
    keys = keys or (lambda own: {"observation.state": own["state"], "action": own["action"]})
    folder, rows, start = Path(folder), [], 0
    for number, episode in enumerate(episodes):
        frames = np.arange(len(episode["action"]))
        counters = {"timestamp": (frames / FPS).astype(np.float32), "frame_index": frames}
        counters |= {"episode_index": frames * 0 + number, "index": frames + start}
        rows.append(keys(episode) | counters | {"task_index": frames * 0})
        start += len(frames)
    features = {
        key: {"dtype": str(values.dtype), "shape": values.shape[1:] or [1], "names": None}
        for key, values in rows[0].items()
    }
    if (
        "observation.state" in features
        and features["action"]["shape"] == (2,)
        and len(features["observation.state"]["shape"]) == 1
    ):
        features["action"]["names"] = [JOINTS]
        features["observation.state"]["names"] = {"motors": [*JOINTS, "grip"]}
    features[CAMERA] = {"dtype": "video", "shape": [32, 32, 3], "info": {"video.codec": "h264"}}
    info = {"codebase_version": version, "fps": FPS, "features": features, "chunks_size": 2}
    info |= {"total_episodes": len(rows), "total_frames": start, "total_tasks": 1}
    info["splits"] = {"train": f"0:{len(rows)}"}
    info |= (_save_v2 if version == "v2.1" else _save_v3)(episodes, rows, folder, real_videos)
    _write(folder / "meta/info.json", json.dumps(info))
    return folder


def _table(columns):
    return pa.table({key: _lists(values) for key, values in columns.items()})


def _save_v2(episodes, rows, folder, real_videos):
    chunk, name = "chunk-{episode_chunk:03d}", "episode_{episode_index:06d}"
    info = {
        "data_path": f"data/{chunk}/{name}.parquet",
        "video_path": f"videos/{chunk}/{{video_key}}/{name}.mp4",
        "total_videos": len(rows),
        "total_chunks": (len(rows) + 1) // 2,
    }
    lines = {"episodes": [], "episodes_stats": [], "tasks": [{"task_index": 0, "task": "reach"}]}
    for n, (episode, own) in enumerate(zip(episodes, rows, strict=True)):
        place = {"episode_chunk": n // 2, "episode_index": n, "video_key": CAMERA}
        _write_table(folder / info["data_path"].format(**place), _table(own))
        write_video(folder / info["video_path"].format(**place), episode["shade"], real_videos)
        length = len(own["index"])
        lines["episodes"].append({"episode_index": n, "tasks": ["reach"], "length": length})
        lines["episodes_stats"].append({"episode_index": n, "stats": _statistics(own)})
    for name, records in lines.items():
        _write(folder / f"meta/{name}.jsonl", "".join(f"{json.dumps(r)}\n" for r in records))
    return info


def _save_v3(episodes, rows, folder, real_videos):
    info = {
        "data_path": "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet",
        "video_path": "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4",
    }
    place = {"chunk_index": 0, "file_index": 0, "video_key": CAMERA}
    whole, records = {key: joined(rows, key) for key in rows[0]}, []
    _write_table(folder / info["data_path"].format(**place), _table(whole))
    write_video(folder / info["video_path"].format(**place), joined(episodes, "shade"), real_videos)
    for number, own in enumerate(rows):
        start, stop = own["index"][0], own["index"][-1] + 1
        record = {"episode_index": number, "tasks": ["reach"], "length": stop - start}
        record |= {"dataset_from_index": start, "dataset_to_index": stop}
        video = {"from_timestamp": start / FPS, "to_timestamp": stop / FPS}
        record |= {f"videos/{CAMERA}/{k}": v for k, v in video.items()}
        record |= {f"videos/{CAMERA}/{k}_index": 0 for k in ("chunk", "file")}
        for key, statistics in _statistics(own, [1, 99]).items():
            record |= {f"stats/{key}/{name}": value for name, value in statistics.items()}
        records.append(record)
    _write_table(folder / "meta/episodes/chunk-000/file-000.parquet", pa.Table.from_pylist(records))
    _write(folder / "meta/stats.json", json.dumps(_statistics(whole, [1, 99])))
    pd.DataFrame({"task_index": [0]}, ["reach"]).to_parquet(folder / "meta/tasks.parquet")
    return info


def edit_json(path, change):
    record = json.loads(Path(path).read_text())
    change(record)
    Path(path).write_text(json.dumps(record))


def save_robomimic(episodes, path, splits=None):
    names = [f"demo_{number}" for number in range(len(episodes))]
    with h5py.File(path, "w") as file:
        for name, episode in zip(names, episodes, strict=True):
            group, state = file.create_group(f"data/{name}"), episode["state"]
            group.attrs["num_samples"], group.attrs["model_file"] = len(state), "<mujoco/>"
            group["actions"], group["states"] = episode["action"].astype(float), state * 100
            group["dones"] = (np.arange(len(state)) == len(state) - 1).astype(int)
            for kind, values in [("obs", state), ("next_obs", state + 3 / 8)]:
                group[f"{kind}/eef"], group[f"{kind}/grip"] = values[:, :2], values[:, 2:]
                image = np.tile(episode["shade"].astype(np.uint8)[:, None, None, None], (4, 4, 3))
                group.create_dataset(f"{kind}/front_image", data=image, compression="gzip")
        file["data"].attrs["total"] = len(joined(episodes, "action"))
        file["data"].attrs["env_args"] = json.dumps({"env_kwargs": {"control_freq": 20}})
        for split, members in (splits or {"train": [0, 2], "valid": [1]}).items():
            file[f"mask/{split}"] = np.array([f"demo_{n}" for n in members], "S6")
    return Path(path)


def save_zarr(episodes, path, version=2):
    path = Path(path)
    store = zarr.storage.ZipStore(path, mode="w") if path.suffix == ".zip" else path
    root = zarr.open_group(store, mode="w", zarr_format=version)
    images = np.tile(joined(episodes, "shade").astype(np.uint8)[:, None, None, None], (4, 4, 3))
    arrays = {f"data/{key}": joined(episodes, key) for key in ("state", "action")}
    arrays["meta/episode_ends"] = np.cumsum([len(own["action"]) for own in episodes])
    for name, values in (arrays | {"data/img": images}).items():
        root.create_array(name, data=values, chunks=(8, *values.shape[1:]))
    root.store.close()
    return path
