"""A repaired copy of a robot's recording equals what its recorder would have saved."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import zarr

from tests.apply import loggers
from tests.apply.audits import audit, continuous_audit, run
from tests.formats.robots import (
    ACTIONS,
    CAMERA,
    EPISODES,
    arm,
    edit_json,
    save_lerobot,
    save_robomimic,
    save_zarr,
    shades_of,
)
from usn import UsnError, apply_audit
from usn.demonstrations import import_demonstrations
from usn.formats.lerobot.metadata import Metadata

WRONG = ACTIONS + np.outer(EPISODES == 2, [0, 0.5]).astype(np.float32)
FAULTS = [
    ("offset", True, ACTIONS),
    ("idle", False, (0, 0, 2)),
    ("idle", False, (0, 5, 6)),
    ("idle", False, (2, 0, 1)),
]
NOT_IDLE = ~np.isin(np.arange(15), [0, 1, 5, 10])
# The options of each kind of copy, and the steps that it keeps.
COPIES = {
    "repaired": ({}, EPISODES >= 0),
    "dropped": ({"drop_episodes": [1]}, EPISODES != 1),
    "both": ({"drop_episodes": [1], "trim_idle": True}, NOT_IDLE & (EPISODES != 1)),
}
VERSIONS = pytest.mark.parametrize("version", ["v2.1", "v3.0"])


def every_byte(path):
    files = [path] if path.is_file() else filter(Path.is_file, path.rglob("*"))
    return {file: file.read_bytes() for file in files}


def rounded(value):
    if isinstance(value, dict):
        return {key: rounded(own) for key, own in value.items() if "_timestamp" not in key}
    if isinstance(value, list):
        return list(map(rounded, value))
    return round(value, 6) if isinstance(value, float) else value


def lerobot_contents(folder):
    """But for where the frames are in the videos."""

    def read(file):
        if file.suffix == ".parquet":
            table = pq.read_table(file)
            return table.schema.to_string(), rounded(table.to_pylist())
        texts = file.read_text().splitlines() if file.suffix == ".jsonl" else [file.read_text()]
        return file.suffix == ".mp4" or [rounded(json.loads(text)) for text in texts]

    files = [file for file in folder.rglob("*") if file.is_file()]
    return {f.relative_to(folder): f.suffix == ".mp4" or read(f) for f in files}


@VERSIONS
@pytest.mark.parametrize("copy", COPIES)
def test_a_lerobot_copy_has_fresh_metadata_and_each_steps_own_frame(version, copy):
    options, kept = COPIES[copy]
    source = save_lerobot(arm(WRONG), "arm", version, real_videos=copy == "both")
    before = every_byte(source)
    continuous_audit(source, FAULTS)
    fixed = apply_audit("audit", "fixed", **options).output

    right = arm(kept=kept)
    assert lerobot_contents(fixed) == lerobot_contents(save_lerobot(right, "right", version))
    for number, episode in enumerate(right):
        path, start, _ = Metadata.read(fixed).clips(number)[CAMERA]
        shades = shades_of(path) if copy == "both" else list(map(int, path.read_text().split()))
        frames = slice(round(start * 10), round(start * 10) + len(episode["shade"]))
        own = shades if version == "v2.1" else shades[frames]
        assert own == pytest.approx(episode["shade"], abs=4)
        assert path.stat().st_nlink == 1
    assert every_byte(source) == before


@VERSIONS
def test_with_no_fixes_a_lerobot_copy_has_the_same_bytes(version):
    source = save_lerobot(arm(), "arm", version)
    continuous_audit(source, [])
    for _ in range(2):
        fixed = apply_audit("audit", "fixed").output
    assert sorted(every_byte(fixed).values()) == sorted(every_byte(source).values())


@VERSIONS
def test_metadata_that_was_wrong_is_right_in_the_copy(version):
    source = save_lerobot(arm(), "arm", version)
    stale = save_lerobot(arm(WRONG, slice(0, 14)), "stale", version)
    shutil.copytree(stale / "meta", source / "meta", dirs_exist_ok=True)
    edit_json(source / "meta/info.json", lambda info: info.update(total_episodes=2))
    assert continuous_audit(source, []).contradictions
    fixed = apply_audit("audit", "fixed").output
    assert lerobot_contents(fixed) == lerobot_contents(save_lerobot(arm(), "right", version))


def test_a_real_clock_keeps_its_gaps_and_missing_videos_stay_missing():
    source = save_lerobot(arm(), "arm")
    shutil.rmtree(source / "videos")
    file = "data/chunk-000/episode_000000.parquet"
    clock = [0.25, 0.5, 1.5, 1.75, 3, 3.25]
    pd.read_parquet(source / file).assign(timestamp=clock).to_parquet(source / file)
    continuous_audit(source, FAULTS)
    applied = apply_audit("audit", "fixed", trim_idle=True)
    assert pd.read_parquet(applied.output / file)["timestamp"].tolist() == [0.25, 0.5, 1.75]
    assert "lacks 3 of its 3 videos" in applied.notes[0]


def test_a_video_that_cannot_be_cut_stops_the_copy():
    continuous_audit(save_lerobot(arm(), "arm"), FAULTS)
    with pytest.raises(UsnError, match=r"episode_000000\.mp4 cannot be cut"):
        apply_audit("audit", "fixed", trim_idle=True)
    assert not Path("fixed").exists()


@pytest.mark.parametrize("copy", COPIES)
def test_a_robomimic_copy_keeps_its_attributes_masks_and_totals(copy):
    options, kept = COPIES[copy]
    splits = {"train": [0, 1], "valid": [2]}
    continuous_audit(save_robomimic(arm(WRONG), "lift.hdf5", splits), FAULTS)
    fixed = apply_audit("audit", "fixed.hdf5", **options).output
    splits = splits if copy == "repaired" else {"train": [0], "valid": [1]}
    right = save_robomimic(arm(kept=kept), "right.hdf5", splits)
    assert loggers.contents(fixed) == loggers.contents(right)


def zarr_contents(path):
    store = zarr.storage.ZipStore(path) if path.is_file() else path
    members = zarr.open_group(store, mode="r").members(None)
    arrays = {name: own for name, own in members if isinstance(own, zarr.Array)}
    return {n: (a.dtype, a.chunks, a.compressors, a[...].tolist()) for n, a in arrays.items()}


@pytest.mark.filterwarnings("ignore:Consolidated metadata")
@pytest.mark.parametrize(
    ("name", "version", "copy"),
    [("a.zarr", 2, "repaired"), ("a.zarr", 2, "both"), ("a.zarr", 3, "both"), ("a.zip", 2, "both")],
)
def test_every_array_of_a_zarr_copy_is_cut_alike(name, version, copy):
    options, kept = COPIES[copy]
    source = save_zarr(arm(WRONG), name, version)
    if source.is_dir():
        zarr.consolidate_metadata(source)
    before = every_byte(source)
    continuous_audit(source, FAULTS)
    fixed = apply_audit("audit", f"fixed_{name}", **options).output
    assert zarr_contents(fixed) == zarr_contents(save_zarr(arm(kept=kept), f"b_{name}", version))
    assert every_byte(source) == before


@pytest.mark.parametrize("save", [save_lerobot, save_zarr])
def test_a_robots_discrete_actions_come_back_too(save):
    labels = np.arange(15) % 3
    audit(save(arm(labels), "arm"), [("scattered", True, {4: 2})])
    fixed = import_demonstrations(apply_audit("audit", "fixed").output).demonstrations
    labels[4] = 2
    assert fixed.actions.tolist() == labels.tolist() and not fixed.contradictions


def follower(random):
    """An arm that waits for 20 rows, and then trails its targets."""
    moves = np.sin(np.arange(80)[:, None] * random.uniform(0.05, 0.25, 2)) + random.normal(
        0, 0.3, 2
    )
    targets, states = np.pad(moves, [(20, 0), (0, 0)], mode="edge"), [moves[0]]
    for target in targets[:-1]:
        states.append(states[-1] + 0.6 * (target - states[-1]))
    states = np.column_stack([states, np.sum(states, axis=1)]) + random.normal(0, 1e-4, (100, 3))
    return {"state": states.astype("f4"), "action": targets.astype("f4"), "shade": np.arange(100)}


def test_two_commands_undo_an_offset_and_trim_the_waiting():
    random = np.random.default_rng(0)
    right = [follower(random) for _ in range(20)]
    wrong = [own | {"action": own["action"] + np.float32([0, 0.3])} for own in right[:2]]
    save_lerobot([*right[2:], *wrong], "arm", "v3.0")

    assert run("audit arm --out review").exit_code == 0
    summary = json.loads(run("apply review --out fixed --trim-idle --json").stdout)

    fixed = import_demonstrations("fixed").demonstrations
    assert summary["trimmed_steps"] == 2000 - len(fixed) and not fixed.contradictions
    for number, own in enumerate([*right[2:], *right[:2]]):
        actions = fixed.actions[fixed.episodes == number]
        assert 80 <= len(actions) <= 85
        assert actions == pytest.approx(own["action"][-len(actions) :], abs=0.02)
    assert set(pd.read_csv("fixed.changes.csv")["channel"].dropna()) == {"wrist"}
