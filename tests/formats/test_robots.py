import json
import shutil

import h5py
import numpy as np
import pytest
import zarr

from tests.formats.recording import says, write_hdf5
from tests.formats.robots import (
    ACTIONS,
    CAMERA,
    EPISODES,
    JOINTS,
    STATES,
    arm,
    edit_json,
    save_lerobot,
    save_robomimic,
    save_zarr,
)
from usn.demonstrations import import_demonstrations
from usn.errors import UsnError
from usn.formats.lerobot.metadata import Metadata

VERSIONS = pytest.mark.parametrize("version", ["v2.1", "v3.0"])


def read_the_arm(source, **options):
    found = import_demonstrations(source, **options).demonstrations
    assert found.is_continuous and found.actions.tolist() == ACTIONS.tolist()
    assert found.observations.tolist() == STATES.tolist()
    assert found.episodes.tolist() == EPISODES.tolist()
    return found


@VERSIONS
def test_a_lerobot_folder_has_its_names_rate_and_clock(tmp_path, version):
    found = read_the_arm(save_lerobot(arm(), tmp_path, version))
    assert (found.label_names, found.fps, found.contradictions) == (tuple(JOINTS), 10, ())
    assert found.observation_space.feature_names == (*JOINTS, "grip")
    assert found.timestamps == pytest.approx(found.steps / 10)
    assert found.provenance["lerobot"] == {"version": version, "cameras": [CAMERA]}


@pytest.mark.parametrize(
    ("version", "name", "start"), [("v2.1", "episode_000002.mp4", 0), ("v3.0", "file-000.mp4", 1)]
)
def test_an_episodes_video_is_found_but_not_needed(tmp_path, version, name, start):
    clip = Metadata.read(save_lerobot(arm(), tmp_path, version)).clips(2)[CAMERA]
    assert (clip.path.name, clip.path.is_file(), clip.start) == (name, True, start)
    shutil.rmtree(tmp_path / "videos")
    imported = import_demonstrations(tmp_path)
    assert says(imported, "The folder lacks") and not imported.demonstrations.contradictions


@pytest.mark.parametrize(
    "keys",
    [
        lambda own: {"state": own["state"], "actions": own["action"]},
        lambda own: {
            "observation.state.joints": own["state"][:, :2],
            "observation.timestamp": own["shade"],
            "observation.state.grip": own["state"][:, 2],
            "action.elbow": own["action"][:, :1],
            "action.wrist": own["action"][:, 1],
        },
        lambda own: {
            "observation.state": own["state"],
            "observation.state.grip": own["state"][:, 2],
            "action": own["action"],
            "action.wrist": own["action"][:, 1],
            "next.done": own["shade"] % 2 == 0,
        },
    ],
    ids=["plural", "split", "repeated"],
)
def test_lerobots_keys_may_be_others(tmp_path, keys):
    assert not read_the_arm(save_lerobot(arm(), tmp_path, keys=keys)).contradictions


@VERSIONS
def test_metadata_that_the_rows_contradict_is_listed(tmp_path, version):
    source = save_lerobot(arm(), tmp_path / "arm", version)
    actions = ACTIONS + (EPISODES == 1)[:, None].astype(np.float32)
    other = save_lerobot(arm(actions, slice(0, 14)), tmp_path / "other", version)
    shutil.copytree(other / "meta", source / "meta", dirs_exist_ok=True)

    def misdescribe(info):
        info["total_episodes"] = 2
        info["features"]["action"] |= {"shape": [3], "names": ["a", "b", "c"]}

    edit_json(source / "meta/info.json", misdescribe)
    clauses = "\n".join(read_the_arm(source).contradictions)
    for words in [
        "info.json gives 2 episodes, and there are 3",
        "info.json gives 14 frames, and there are 15",
        "episode 2 has 5 rows, not 4",
        "the shape [3], and its rows have 2",
        "3 names for 2 values",
        "'action' that are not those of the data, in 2 episodes (1, 2)",
        "'observation.state' that are not those of the data, in 1 episode (2)",
    ]:
        assert words in clauses


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"codebase_version": "v1.6"}, "reads v2 and v3"),
        ({"features": []}, "does not describe"),
        ({"video_path": "../{episode_index}.mp4"}, "leads out of the folder"),
        ({"video_path": "{camera}.mp4"}, "names no file"),
    ],
)
def test_a_lerobot_folder_that_makes_no_sense_is_refused(tmp_path, change, message):
    edit_json(save_lerobot(arm(), tmp_path) / "meta/info.json", lambda info: info.update(change))
    with pytest.raises(UsnError, match=message):
        import_demonstrations(tmp_path)


def test_a_damaged_lerobot_file_is_named(tmp_path):
    (save_lerobot(arm(), tmp_path) / "data/chunk-000/episode_000001.parquet").write_text("PAR1")
    with pytest.raises(UsnError, match=r"episode_000001\.parquet is damaged"):
        import_demonstrations(tmp_path)


def test_robomimic_gives_what_the_policy_saw_and_not_the_simulators_state(tmp_path):
    path = save_robomimic(arm(), tmp_path / "lift.hdf5")
    with h5py.File(path, "r+") as file:
        file["data/demo_0/dones"][2] = 1  # The task was done for a moment.
        file["data"].attrs["total"] = 14
    found = read_the_arm(path)
    assert (found.actions.dtype, found.fps) == (np.float64, 20)
    assert found.final_observations[2].tolist() == (STATES[-1] + 3 / 8).tolist()
    assert found.contradictions == ("the attribute 'total' gives 14 steps, and there are 15",)
    assert "Skipped the images in 'obs/front_image'." in found.provenance["notes"]


def test_isaac_lab_has_nested_states_and_a_rate_from_its_simulation(tmp_path):
    arrays = {}
    for number, own in enumerate(arm()):
        members = {"actions": own["action"], "processed_actions": own["action"] * 2}
        members |= {"obs/joint_pos": own["state"], "states/robot/joint_position": own["state"]}
        members["initial_state/robot/joint_position"] = own["state"][:1]
        arrays |= {f"data/demo_{number}/{name}": values for name, values in members.items()}
    with h5py.File(write_hdf5(tmp_path / "stack.hdf5", arrays), "r+") as file:
        file["data"].attrs["env_args"] = json.dumps({"sim_args": {"dt": 0.01, "decimation": 5}})
    assert read_the_arm(tmp_path / "stack.hdf5").fps == pytest.approx(20)


@pytest.mark.parametrize(("name", "version"), [("a.zarr", 2), ("a.zarr", 3), ("a.zarr.zip", 2)])
def test_a_zarr_store_is_read_by_its_name_or_its_folders(tmp_path, name, version):
    assert read_the_arm(save_zarr(arm(), tmp_path / name, version)).actions.dtype == np.float32
    read_the_arm(tmp_path)


def test_a_real_robots_store_has_an_array_for_each_sensor(tmp_path):
    path = save_zarr(arm(), tmp_path / "replay_buffer.zarr")
    (path / "data/state").rename(path / "data/robot_joint")
    zarr.open_group(path).create_array("data/timestamp", data=1.7e9 + np.arange(15) / 10)
    assert np.diff(read_the_arm(path).timestamps) == pytest.approx(0.1, abs=1e-5)


@pytest.mark.parametrize(
    ("array", "change", "message"),
    [
        ("data/action", {"compressor": {"id": "pickle"}}, "never unpickles"),
        ("data/state", {"filters": [{"id": "pickle"}]}, "never unpickles"),
        ("data/action", {"dtype": "|O", "filters": [{"id": "json2"}]}, "never unpickles"),
        ("data/action", {"compressor": {"id": "other"}}, "packed with 'other'"),
        ("data/state", {"shape": [10**10, 3]}, "past the limit"),
        ("data/state", {"chunks": [10**10, 3]}, "past the limit"),
        ("meta/episode_ends", {"shape": [2]}, "ends at 10"),
    ],
)
def test_a_zarr_array_is_refused_on_what_it_declares(tmp_path, array, change, message):
    path = save_zarr(arm(), tmp_path / "a.zarr")
    edit_json(path / array / ".zarray", lambda described: described.update(change))
    with pytest.raises(UsnError, match=message):
        import_demonstrations(path)


def test_a_pickle_inside_a_shard_is_refused_too(tmp_path):
    path = save_zarr(arm(), tmp_path / "a.zarr", 3)
    shard = {
        "name": "sharding_indexed",
        "configuration": {"codecs": [{"name": "numcodecs.pickle"}]},
    }
    edit_json(path / "data/action/zarr.json", lambda described: described.update(codecs=[shard]))
    with pytest.raises(UsnError, match="never unpickles"):
        import_demonstrations(path)


def test_minari_gives_the_bounds_of_its_box(tmp_path):
    (folder := tmp_path / "data").mkdir()
    box = {"type": "Box", "dtype": "float32", "shape": [2], "low": [-9, -9], "high": [9, 9]}
    (folder / "metadata.json").write_text(json.dumps({"action_space": json.dumps(box)}))
    arrays = {"episode_0/observations": STATES[:4], "episode_0/actions": np.eye(3, 2, dtype="f4")}
    write_hdf5(folder / "main_data.hdf5", arrays)
    found = import_demonstrations(tmp_path).demonstrations
    assert found.actions.tolist() == [[1, 0], [0, 1], [0, 0]]
    assert found.action_space.gym.high.tolist() == [9, 9]
