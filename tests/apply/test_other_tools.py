"""Copies are right for Diffusion Policy, robomimic, Isaac Lab, ACT, Minari and RLlib."""

import json
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import zarr

from tests.apply import loggers
from tests.apply.audits import audit, continuous_audit
from tests.apply.loggers import contents, steps
from tests.apply.test_robots import COPIES, FAULTS, NOT_IDLE, WRONG
from tests.formats.robots import (
    ACTIONS,
    EPISODES,
    LENGTHS,
    STATES,
    arm,
    save_robomimic,
    save_zarr,
    shades_of,
    write_video,
)
from usn import UsnError, apply_audit

BOTH, KEPT = COPIES["both"]
CACHE = "0123456789abcdef0123456789abcdef.zarr.zip"


@pytest.fixture
def real_robot():
    store = save_zarr(arm(WRONG), "pusht/replay_buffer.zarr")
    zarr.open_group(store).create_array("data/timestamp", data=1.7e9 + np.arange(15) / 10)
    for number, episode in enumerate(arm()):
        write_video(Path(f"pusht/videos/{number}/0.mp4"), episode["shade"])
    save_zarr(arm(WRONG), f"pusht/{CACHE}")
    return store


def test_diffusion_policys_videos_go_with_their_episodes_and_its_cache_is_left_out(real_robot):
    continuous_audit("pusht", FAULTS)
    fixed = apply_audit("audit", "fixed", **BOTH).output
    assert {path.name for path in fixed.iterdir()} == {"replay_buffer.zarr", "videos"}
    videos = [shades_of(video) for video in sorted(fixed.glob("videos/[01]/*"))]
    assert videos == [pytest.approx(own["shade"], abs=4) for own in arm(kept=KEPT)]
    assert not (fixed / "videos/2").exists()


def test_its_store_alone_cannot_lose_rows_that_its_videos_keep(real_robot):
    continuous_audit(real_robot, FAULTS)
    with pytest.raises(UsnError, match="Audit the folder that holds both"):
        apply_audit("audit", "fixed.zarr", drop_episodes=[1])


def test_a_split_that_would_be_empty_stops_the_copy():
    continuous_audit(save_robomimic(arm(WRONG), "lift.hdf5"), FAULTS)
    with pytest.raises(UsnError, match="'mask/valid' would list no episode"):
        apply_audit("audit", "fixed.hdf5", drop_episodes=[1])


def with_arrays(actions, path, arrays):
    with h5py.File(save_robomimic(arm(actions), path), "r+") as file:
        for group in file["data"].values():
            for name, values in arrays(group["actions"][()]).items():
                group[name] = values
    return path


def repeats(actions):
    return {
        "action_dict/rel_pos": actions[:, :1].astype("f4"),
        "action_dict/gripper": actions[:, 1:].astype("f4"),
        "processed_actions": actions[:, ::-1] * 0.5 + 1,
        "obs/actions": np.vstack([[0, 0], actions[:-1]]),
        "next_obs/actions": actions,
    }


def test_arrays_that_repeat_the_action_change_with_it():
    continuous_audit(with_arrays(WRONG, "lift.hdf5", repeats), FAULTS)
    apply_audit("audit", "fixed.hdf5")
    with h5py.File("fixed.hdf5") as file:
        for group, episode in zip(file["data"].values(), arm(), strict=True):
            for name, right in repeats(episode["action"]).items():
                np.testing.assert_allclose(group[name], right, atol=1e-6, err_msg=name)


def test_an_array_that_cannot_follow_the_action_stops_the_copy_by_name():
    source = with_arrays(WRONG, "lift.hdf5", lambda own: {"actions_abs": own.cumsum(axis=0)})
    continuous_audit(source, FAULTS)
    with pytest.raises(UsnError, match="actions_abs comes from the actions"):
        apply_audit("audit", "fixed.hdf5")
    assert "stale" in apply_audit("audit", "fixed.hdf5", keep_stale=["actions_abs"]).notes[0]
    continuous_audit(source, [])
    assert apply_audit("audit", "same.hdf5").output.read_bytes() == Path(source).read_bytes()


def test_a_tables_copies_of_the_label_change_and_a_second_opinion_does_not():
    def table(labels):
        rows = steps(labels).assign(action_text=np.array(["up", "down", "stay"])[labels])
        previous = rows.groupby("episode")["action"].shift(fill_value=0)
        return rows.assign(prev_actions=previous, true_action=np.r_[2, loggers.WRONG[1:]])

    table(loggers.WRONG).to_csv("log.csv", index=False)
    audit("log.csv", [("scattered", True, loggers.RIGHT)])
    applied = apply_audit("audit", "fixed.csv")
    assert Path("fixed.csv").read_text() == table(loggers.RIGHT).to_csv(index=False)
    assert "Did not change 'true_action'" in applied.notes[1]


@pytest.fixture
def aloha():
    Path("aloha").mkdir()
    for number in range(3):
        rows = slice(5 * number, 5 * number + 5)
        arrays = {"action": ACTIONS[rows], "observations/qpos": ACTIONS[rows] * 3}
        loggers.save_hdf5(f"aloha/episode_{number}.hdf5", arrays)
        Path(f"aloha/episode_{number}_video.mp4").write_text(str(number))
    continuous_audit("aloha", [("idle", False, (0, 0, 2))])


def test_acts_files_are_numbered_without_gaps(aloha):
    found, source = (
        contents(apply_audit("audit", "fixed", drop_episodes=["@1"]).output),
        contents("aloha"),
    )
    assert found == {
        f"episode_{new}{end}": source[f"episode_{old}{end}"]
        for new, old in enumerate([0, 2])
        for end in (".hdf5", "_video.mp4")
    }


def test_acts_episodes_stay_equally_long(aloha):
    with pytest.raises(UsnError, match="equally long"):
        apply_audit("audit", "fixed", trim_idle=True)


@pytest.mark.parametrize("storage", ["hdf5", "arrow"])
def test_a_minari_copy_has_its_own_id_and_the_totals_of_its_own_rewards(storage):
    (data := Path("arm-v2/data")).mkdir(parents=True)
    (data / "metadata.json").write_text(json.dumps({"dataset_id": "lab/arm-v2"}))
    arrays = {
        "observations": np.arange(5.0),
        "actions": np.arange(4) / 3,
        "rewards": np.array([0.0, 0, 0, 6]),
    }
    totals = {"total_steps": 4, "rewards_mean": 1.5}
    if storage == "hdf5":
        with h5py.File(data / "main_data.hdf5", "w") as file:
            file.update({f"episode_0/{name}": values for name, values in arrays.items()})
            file["episode_0"].attrs.update(totals)
    else:
        (data / "0").mkdir()
        (data / "0/metadata.json").write_text(json.dumps(totals))
        padded = {name: np.resize(values, 5) for name, values in arrays.items()}
        pa.feather.write_feather(pa.table(padded), data / "0/part-0.arrow")
    continuous_audit("arm-v2", [("idle", False, (0, 0, 2))], actions="continuous")

    data = apply_audit("audit", "trimmed-v2", trim_idle=True).output / "data"

    assert json.loads((data / "metadata.json").read_text()) == {"dataset_id": "lab/trimmed-v2"}
    if storage == "hdf5":
        with h5py.File(data / "main_data.hdf5") as file:
            found = dict(file["episode_0"].attrs)
    else:
        found = json.loads((data / "0/metadata.json").read_text())
    assert found == {"total_steps": 2, "rewards_mean": 3}


def test_a_video_beside_a_trimmed_table_stops_the_copy():
    Path("runs").mkdir()
    for number, episode in enumerate(arm()):
        table = pd.DataFrame({"obs": episode["state"][:, 0], "action": episode["action"][:, 0]})
        table.to_csv(f"runs/run{number}.csv", index=False)
        Path(f"runs/run{number}.mp4").touch()
    continuous_audit("runs", [("idle", False, (2, 0, 1))])
    with pytest.raises(UsnError, match=r": run2\.mp4 may follow the rows"):
        apply_audit("audit", "fixed", trim_idle=True)
    fixed = apply_audit("audit", "fixed", drop_episodes=["run1.csv"]).output
    assert sorted(path.name for path in fixed.glob("*.mp4")) == ["run0.mp4", "run2.mp4"]


def trimmed_table(**columns):
    table = pd.DataFrame({"episode": EPISODES, "obs": list(STATES), "action": list(WRONG)})
    table.assign(**columns).to_parquet("log.parquet")
    continuous_audit("log.parquet", FAULTS)
    return pd.read_parquet(apply_audit("audit", "fixed.parquet", trim_idle=True).output)


def test_a_success_on_every_step_is_the_episodes_and_does_not_stop_a_trim():
    fixed = trimmed_table(success=(EPISODES == 0) | (np.arange(15) == 10), serial=np.arange(15))
    assert fixed["serial"].tolist() == sorted([*np.flatnonzero(NOT_IDLE), 10])


def test_a_column_that_repeats_the_episodes_length_follows_a_trim():
    fixed = trimmed_table(num_steps=np.repeat(LENGTHS, LENGTHS), length=6.0)
    assert fixed["num_steps"].tolist() == [3] * 3 + [4] * 8
    assert set(fixed["length"]) == {6}
