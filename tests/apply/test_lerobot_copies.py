"""What LeRobot and the tools around it keep beside the rows stays right in a copy."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.apply.audits import continuous_audit
from tests.apply.test_robots import (
    COPIES,
    FAULTS,
    NOT_IDLE,
    VERSIONS,
    WRONG,
    every_byte,
    lerobot_contents,
)
from tests.formats.robots import (
    ACTIONS,
    CAMERA,
    EPISODES,
    STATES,
    arm,
    edit_json,
    save_lerobot,
    shades_of,
    write_video,
)
from usn import UsnError, apply_audit

DATA, TABLE = "data/chunk-000/file-000.parquet", "meta/episodes/chunk-000/file-000.parquet"
BOTH, KEPT = COPIES["both"]


def add_columns(path, **columns):
    table = pq.read_table(path)
    for name, values in columns.items():
        table = table.append_column(name, values if isinstance(values, pa.Array) else [values])
    pq.write_table(table, path)


def statistics(folder):
    return json.loads(Path(folder, "meta/stats.json").read_text())


def copy_of(source, **options):
    continuous_audit(source, FAULTS)
    return apply_audit("audit", "fixed", **options).output


def test_each_step_keeps_its_language_label_through_a_trim():
    source = save_lerobot(arm(WRONG), "arm", "v3.0")
    fields = {"content": pa.string(), "style": pa.string(), "timestamp": pa.float32()}
    entries = [("wait", "subtask", 0), ("rest", "subtask", 0.1), ("lift", "subtask", 0.3)]
    entries += [("drop", "subtask", 0.5), ("pick it", "task_aug", 0), ("get it", "task_aug", 0)]
    add_columns(
        source / DATA, language_persistent=pa.array([entries] * 15, pa.list_(pa.struct(fields)))
    )

    def active(folder, style):
        for row in pq.read_table(folder / DATA).to_pylist():
            began = [own for own in row["language_persistent"] if own["style"] == style]
            began = [own for own in began if own["timestamp"] <= row["timestamp"]]
            latest = max(own["timestamp"] for own in began)
            yield "+".join(own["content"] for own in began if own["timestamp"] == latest)

    fixed = copy_of(source, **BOTH)
    for style in ("subtask", "task_aug"):
        assert list(active(fixed, style)) == np.array(list(active(source, style)))[KEPT].tolist()


def test_sarms_subtasks_move_with_a_trim():
    source = save_lerobot(arm(WRONG), "arm", "v3.0")
    add_columns(
        source / TABLE,
        dense_subtask_names=[["wait", "lift", "drop"], None, ["wait", "lift"]],
        dense_subtask_start_frames=[[0, 2, 4], None, [0, 3]],
        dense_subtask_end_frames=[[1, 3, 5], None, [2, 4]],
        dense_subtask_end_times=[[0, 0, 1], None, [0, 1]],
    )
    first, _, last = pq.read_table(copy_of(source, trim_idle=True) / TABLE).to_pylist()
    columns = [f"dense_subtask_{own}" for own in ("names", "start_frames", "end_frames")]
    assert [first[name] for name in columns] == [["lift", "drop"], [0, 2], [1, 2]]
    assert [last[name] for name in columns] == [["wait", "lift"], [0, 2], [1, 3]]
    assert last["dense_subtask_end_times"] == pytest.approx([0, 0.3])


@pytest.mark.parametrize("keys", [["index"], ["index", "episode_index", "frame_index"]])
def test_a_table_of_scores_follows_its_rows(keys):
    source = save_lerobot(arm(WRONG), "arm", "v3.0")
    scores = pq.read_table(source / DATA, columns=keys).append_column("serial", [np.arange(15)])
    (source / "scores").mkdir()
    about = {"lerobot.scores.dataset": json.dumps({"total_frames": 15})}
    pq.write_table(scores[3:].replace_schema_metadata(about), source / "scores/progress.parquet")

    fixed = copy_of(source, **BOTH)

    found = pq.read_table(fixed / "scores/progress.parquet")
    assert found["serial"].to_pylist() == np.flatnonzero(KEPT)[1:].tolist()
    assert (
        found.select(keys).to_pylist() == pq.read_table(fixed / DATA, columns=keys)[1:].to_pylist()
    )
    assert (
        json.loads(found.schema.metadata[b"lerobot.scores.dataset"])["total_frames"] == KEPT.sum()
    )


def test_version_2_lists_in_a_version_3_folder_follow_too():
    source, names = (
        save_lerobot(arm(WRONG), "arm", "v3.0"),
        ["episodes.jsonl", "episodes_stats.jsonl"],
    )
    for name in names:
        shutil.copy(save_lerobot(arm(WRONG), "old") / "meta" / name, source / "meta")
    found, right = (
        lerobot_contents(copy_of(source, **BOTH)),
        lerobot_contents(save_lerobot(arm(kept=KEPT), "right")),
    )
    assert all(found[Path("meta", name)] == right[Path("meta", name)] for name in names)


def test_each_episode_is_a_row_group():
    footer = pq.read_metadata(copy_of(save_lerobot(arm(WRONG), "arm", "v3.0"), **BOTH) / DATA)
    assert [footer.row_group(at).num_rows for at in range(footer.num_row_groups)] == [3, 4]


def relative_statistics(actions, kept=slice(None), chunk=3):
    """The wrist is relative, and the elbow is not."""
    actions, states, episodes = actions[kept], STATES[kept], EPISODES[kept]
    starts = np.flatnonzero(episodes[: 1 - chunk] == episodes[chunk - 1 :])
    values = np.concatenate([actions[at : at + chunk] - [0, states[at, 1]] for at in starts])
    found = {name: getattr(values, name)(axis=0).tolist() for name in ("min", "max", "mean", "std")}
    return found | {"count": [len(values)]}


def test_statistics_of_relative_actions_are_no_fault_and_stay_relative():
    source = save_lerobot(arm(WRONG), "arm", "v3.0")
    edit_json(source / "meta/stats.json", lambda own: own.update(action=relative_statistics(WRONG)))
    assert not continuous_audit(source, []).contradictions
    assert statistics(apply_audit("audit", "same").output) == statistics(source)

    found = statistics(copy_of(source, **BOTH))["action"]
    for name, right in relative_statistics(ACTIONS, KEPT).items():
        assert found[name] == pytest.approx(right, abs=1e-5)


@VERSIONS
def test_metadata_whose_faults_are_rejected_stays_as_it_is(version):
    source = save_lerobot(arm(), "arm", version)
    shutil.copytree(
        save_lerobot(arm(WRONG), "other", version) / "meta", source / "meta", dirs_exist_ok=True
    )
    edit_json(source / "meta/info.json", lambda info: info.update(total_frames=99))
    clauses = continuous_audit(source, []).contradictions
    faults = pd.DataFrame({"kind": "metadata", "applied": False, "message": clauses})
    faults.assign(decision="reject").to_csv("audit/faults.csv", index_label="id")
    fixed = apply_audit("audit", "fixed", decisions="audit/faults.csv").output
    assert len(clauses) > 1
    assert sorted(every_byte(fixed).values()) == sorted(every_byte(source).values())


@VERSIONS
def test_a_state_of_two_axes_keeps_statistics_of_its_own_shape(version):
    def keys(own):
        return {
            "observation.state": np.stack([own["state"], -own["state"] / 3], 1),
            "action": own["action"],
        }

    fixed = copy_of(save_lerobot(arm(WRONG), "arm", version, keys, real_videos=True), **BOTH)
    right = save_lerobot(arm(kept=KEPT), "right", version, keys)
    assert lerobot_contents(fixed) == lerobot_contents(right)


@pytest.mark.parametrize("pool", [np.average, lambda values, weights: max(values)])
def test_quantiles_are_pooled_as_they_were_and_an_untouched_channel_keeps_its_own(pool):
    def pooled(folder):
        table = pd.read_parquet(folder / TABLE)
        return [pool(own, weights=table["length"]) for own in np.stack(table["stats/action/q99"]).T]

    source = save_lerobot(arm(ACTIONS + np.float32([0, 0.5])), "arm", "v3.0")
    claimed = np.add(pooled(source), [0.001, 0]).tolist()
    edit_json(source / "meta/stats.json", lambda own: own["action"].update(q99=claimed))
    fixed = copy_of(source)
    assert statistics(fixed)["action"]["q99"] == [claimed[0], pytest.approx(claimed[1] - 0.5)]


def test_a_cache_is_left_out_once_anything_changes():
    source = save_lerobot(arm(WRONG), "arm")
    (source / "meta/relative_stats.json").write_text("{}")
    assert not (copy_of(source) / "meta/relative_stats.json").exists()
    continuous_audit(source, [])
    assert (apply_audit("audit", "same").output / "meta/relative_stats.json").exists()


def test_files_that_are_named_after_an_episode_go_with_it():
    source = save_lerobot(arm(WRONG), "arm")
    for number in range(3):
        (folder := source / f"depth/episode_{number:06d}").mkdir(parents=True)
        np.save(folder / "frames.npy", [number])
    fixed = copy_of(source, drop_episodes=[1])
    assert [np.load(file)[0] for file in sorted(fixed.glob("depth/episode_00000[01]/*"))] == [0, 2]
    with pytest.raises(UsnError, match=r"depth/episode_000000/frames\.npy, .* may follow the rows"):
        write_video(source / f"videos/chunk-000/{CAMERA}/episode_000000.mp4", range(6))
        shutil.rmtree(source / "videos/chunk-001")
        apply_audit("audit", "trimmed", trim_idle=True)


def test_a_file_that_usn_does_not_know_stops_a_drop_and_is_named_after_a_repair():
    source = save_lerobot(arm(WRONG), "arm")
    np.save(source / "embeddings.npy", np.zeros(15))
    continuous_audit(source, FAULTS)
    assert "'embeddings.npy' unread" in apply_audit("audit", "repaired").notes[0]
    with pytest.raises(UsnError, match=r"--keep-stale embeddings\.npy"):
        apply_audit("audit", "fixed", drop_episodes=[1])
    assert not Path("fixed").exists()
    applied = apply_audit("audit", "fixed", drop_episodes=[1], keep_stale=["*.npy"])
    assert "Left 'embeddings.npy' stale, as asked." in applied.notes


def test_a_part_of_the_action_under_its_own_key_changes_with_it():
    def keys(own):
        return {
            "observation.state": own["state"],
            "action": own["action"],
            "action.wrist": own["action"][:, 1],
        }

    fixed = copy_of(save_lerobot(arm(WRONG), "arm", keys=keys))
    assert lerobot_contents(fixed) == lerobot_contents(save_lerobot(arm(), "right", keys=keys))


@pytest.mark.parametrize("key", ["next.reward", "next.success"])
def test_a_trim_stops_short_of_a_reward(key):
    source = save_lerobot(arm(WRONG), "arm", "v3.0")
    add_columns(source / DATA, **{key: np.isin(np.arange(15), [1, 5]) * 1.0}, serial=np.arange(15))
    serials = pd.read_parquet(copy_of(source, trim_idle=True) / DATA)["serial"]
    assert serials.tolist() == sorted([*np.flatnonzero(NOT_IDLE), 1, 5])


def test_a_video_with_a_rate_of_its_own_is_cut_by_time():
    source = save_lerobot(arm(WRONG), "arm", real_videos=True)
    video = f"videos/chunk-000/{CAMERA}/episode_000000.mp4"
    write_video(source / video, 20 + 10 * np.arange(18), fps=30)
    shades = shades_of(copy_of(source, trim_idle=True) / video)
    assert shades == pytest.approx(20 + 10 * np.arange(6, 15), abs=4)


def test_a_video_is_cut_by_the_rows_own_times_where_the_rate_is_the_cameras():
    source = save_lerobot(arm(WRONG), "arm", real_videos=True)
    data = source / "data/chunk-000/episode_000000.parquet"
    pd.read_parquet(data).assign(timestamp=7 + np.arange(6) / 2).to_parquet(data)
    video = f"videos/chunk-000/{CAMERA}/episode_000000.mp4"
    write_video(source / video, 20 + 7 * np.arange(30))
    shades = shades_of(copy_of(source, trim_idle=True) / video)
    assert shades == pytest.approx(20 + 7 * np.arange(10, 25), abs=3)


def test_a_camera_that_is_listed_by_the_type_of_its_pixels_has_its_videos_cut():
    source = save_lerobot(arm(WRONG), "arm", real_videos=True)
    edit_json(source / "meta/info.json", lambda own: own["features"][CAMERA].update(dtype="uint8"))
    assert not continuous_audit(source, FAULTS).contradictions
    fixed = apply_audit("audit", "fixed", **BOTH).output
    videos = [shades_of(video) for video in sorted(fixed.rglob("*.mp4"))]
    assert videos == [pytest.approx(own["shade"], abs=4) for own in arm(kept=KEPT)]


def test_metadata_that_is_still_wrong_in_the_copy_is_named():
    source = save_lerobot(arm(WRONG), "arm")
    edit_json(source / "meta/info.json", lambda own: own["features"]["action"].update(shape=[5]))
    continuous_audit(source, FAULTS)
    (note,) = apply_audit("audit", "fixed").notes
    assert note.startswith("The copy's metadata is still wrong: info.json gives 'action' the shape")


def test_a_shortened_version_3_copy_says_which_lerobot_can_stream_it():
    continuous_audit(save_lerobot(arm(WRONG), "arm", "v3.0"), FAULTS)
    assert "0.7.1 or later" in apply_audit("audit", "fixed", drop_episodes=[1]).notes[0]


def test_one_name_allows_a_folder_of_unknown_files():
    (folder := save_lerobot(arm(WRONG), "arm") / "embeddings").mkdir()
    for name in ("a.npy", "b.npy"):
        np.save(folder / name, np.zeros(15))
    continuous_audit("arm", FAULTS)
    with pytest.raises(UsnError, match=r"--keep-stale embeddings\. "):
        apply_audit("audit", "fixed", drop_episodes=[1])
    apply_audit("audit", "fixed", drop_episodes=[1], keep_stale=["embeddings"])
