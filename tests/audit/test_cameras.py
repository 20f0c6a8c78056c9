"""Videos are held against the joints, and a late one is put back in step."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import zarr

from tests.apply.audits import run
from tests.audit.filmed import (
    LENGTH,
    N_EPISODES,
    STATES,
    clip_of,
    episodes,
    film,
    frames_of,
    pictures,
    save_filmed,
)
from tests.formats.robots import CAMERA, save_zarr
from usn import UsnError, apply_audit
from usn.audit import Audit, audit_labels
from usn.demonstrations import add_video_faults, import_demonstrations
from usn.video.footage import Clip

VERSIONS = pytest.mark.parametrize("version", ["v2.1", "v3.0"])
DELAYS = {"kind": "lag", "frames": [-5, 2, 25]}


@pytest.fixture(scope="module")
def filmed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filmed")
    return {version: save_filmed(folder / version, version) for version in ("v2.1", "v3.0")}


def of_cameras(audit):
    return audit.faults[~audit.faults["stream"].isin(["action", "state"])]


def accept_lags(audit):
    audit.save("audit", force=True)
    lags = of_cameras(audit).query("kind == 'lag'")
    lags[["id"]].assign(decision="accept").to_csv("audit/decisions.csv", index=False)


def assert_in_step(folder, clip_of):
    """Each row's frame is nearer to its state's picture than to those a row away."""
    recorded = import_demonstrations(folder).demonstrations
    for episode in range(recorded.n_episodes):
        frames = frames_of(clip_of(folder, episode)).astype(float)
        due = pictures(recorded.observations[recorded.episodes == episode])
        errors = [np.abs(frames - np.roll(due, by, axis=0)).mean() for by in (0, -1, 1)]
        assert np.argmin(errors) == 0


@VERSIONS
def test_sound_videos_have_no_fault_and_their_usual_delay_is_reported(filmed, version):
    audit = audit_labels(filmed[version])
    assert of_cameras(audit).empty
    (camera,) = audit.summary()["cameras"]
    assert (camera["name"], camera["judged"], round(camera["delay"])) == (CAMERA, True, 0)
    audit.save("audit")
    pd.testing.assert_frame_equal(Audit.load("audit").cameras, audit.cameras)


@VERSIONS
def test_each_fault_of_a_video_is_named(filmed, version):
    faults = [DELAYS, {"kind": "mismatch"}, {"kind": "stuck"}, {"kind": "blank"}, DELAYS]
    truth = add_video_faults(filmed[version], "faulty", faults, 5 / N_EPISODES)
    audit = audit_labels("faulty")
    found = of_cameras(audit)
    assert found["episode"].tolist() == truth["source_episode"].tolist()
    assert found["kind"].tolist() == truth["kind"].tolist()
    assert found["size"].fillna(0).tolist() == pytest.approx(truth["size"].tolist(), abs=1)
    assert not audit.table["flagged"].any()


def test_a_video_of_the_wrong_length_or_rate_or_none_at_all_is_a_finding(filmed):
    shutil.copytree(filmed["v2.1"], arm := Path("arm"))
    film(clip_of(arm, 1).path, pictures(STATES[1, :70]))
    film(clip_of(arm, 3).path, pictures(STATES[3, ::2]), fps=5)
    clip_of(arm, 5).path.unlink()
    clip_of(arm, 7).path.write_bytes(clip_of(arm, 7).path.read_bytes()[:2000])
    clip_of(arm, 9).path.write_text(f"ffconcat version 1.0\nfile {clip_of(arm, 8).path.name}\n")
    messages = of_cameras(audit_labels(arm)).set_index("episode")["message"]
    expected = {1: "70 frames for 150 rows", 3: "5 frames a second", 5: "is missing"}
    expected |= {7: "cannot be read", 9: "cannot be read"}
    assert messages.index.tolist() == list(expected)
    assert all(words in messages[episode] for episode, words in expected.items())


def test_a_camera_whose_rate_is_not_the_rows_is_one_fault(filmed):
    add_video_faults(filmed["v2.1"], "slow", {"kind": "mismatch", "how": "rate"}, 1)
    (message,) = of_cameras(audit_labels("slow"))["message"]
    assert "5 frames a second, and the rows 10" in message


def test_a_camera_that_shows_something_else_is_not_judged(filmed):
    shutil.copytree(filmed["v2.1"], arm := Path("arm"))
    for episode in range(N_EPISODES):
        film(clip_of(arm, episode).path, pictures(STATES[episode - 1, ::-1]))
    audit = audit_labels(arm)
    assert of_cameras(audit).empty and not audit.cameras["judged"].any()
    assert any("cannot be judged for delays" in finding for finding in audit.findings)


def test_workers_find_the_same_and_no_cameras_decodes_nothing(filmed):
    add_video_faults(filmed["v2.1"], "faulty", DELAYS, 0.25)
    for out, flags in {"one": "", "two": "--workers 2", "none": "--no-cameras"}.items():
        assert run(f"audit faulty --out {out} {flags}").exit_code == 0
    one, two, none = (Path(out, "faults.csv").read_text() for out in ("one", "two", "none"))
    assert one == two and one.count(",lag,") == 3 and CAMERA not in none


@VERSIONS
def test_an_accepted_delay_is_taken_out(filmed, version):
    truth = add_video_faults(filmed[version], "faulty", DELAYS, 1 / 3, seed=1)
    assert truth["size"].min() < 0 < truth["size"].max()
    (audit := audit_labels("faulty")).save("undecided")
    assert apply_audit("undecided", "same").changes.empty

    accept_lags(audit)
    summary = json.loads(run("apply audit --out fixed --json").stdout)
    assert (summary["moved_videos"], summary["trimmed_steps"]) == (4, truth["size"].abs().sum())
    assert_in_step(Path("fixed"), clip_of)
    assert of_cameras(audit_labels("fixed")).empty
    if version == "v3.0":  # Only its offsets change.
        old, new = (clip_of(Path(folder), 0).path.read_bytes() for folder in ("faulty", "fixed"))
        assert old == new


def test_a_delay_that_every_episode_has_is_one_fault():
    audit = audit_labels(save_filmed(Path("late"), late=4))
    (fault,) = of_cameras(audit).itertuples()
    assert (fault.kind, fault.size, pd.isna(fault.episode)) == ("lag", 4, True)
    accept_lags(audit)
    assert_in_step(apply_audit("audit", "fixed").output, clip_of)

    film((clip := clip_of(Path("late"), 3)).path, frames_of(clip)[:70])
    accept_lags(audit_labels("late"))
    with pytest.raises(UsnError, match="70 frames for 150 rows"):
        apply_audit("audit", "short")


@pytest.mark.parametrize(
    ("sources", "why"),
    [
        ("a b", "each folder alone"),
        ("a --split-at-missing", "part the rows"),
        ("a.parquet", "changed"),
    ],
)
def test_videos_that_cannot_be_paired_with_their_rows_are_said_to_be_unchecked(
    filmed, sources, why
):
    for name in "ab":
        shutil.copytree(filmed["v2.1"], name)
    run("import a a.parquet")
    Path("a/meta/tasks.jsonl").write_text('{"task_index": 0, "task": "lift"}')
    verdict = json.loads(run(f"audit {sources} --out audit --json").stdout)
    assert "cameras" not in verdict and why in verdict["findings"][-1]


def test_diffusion_policys_cameras_are_told_apart_and_repaired():
    def clip(folder, episode, camera=0):
        return Clip(folder / f"videos/{episode}/{camera}.mp4")

    store = save_zarr(episodes(), (arm := Path("arm")) / "replay_buffer.zarr")
    del zarr.open_group(store)["data/img"]
    for episode, frames in enumerate(map(pictures, STATES)):
        late = frames[np.maximum(np.arange(LENGTH) - 6 * (episode == 2), 0)]
        film(clip(arm, episode, 0).path, late)
        film(clip(arm, episode, 1).path, frames if episode == 4 else 255 - frames[:, ::-1])
    audit = audit_labels(arm)
    found = of_cameras(audit)[["episode", "stream", "kind"]].to_numpy().tolist()
    assert found == [[2, "0", "lag"], [4, "1", "mismatch"]]
    accept_lags(audit)
    fixed = apply_audit("audit", "fixed").output
    assert_in_step(fixed, clip)
    assert len(frames_of(clip(fixed, 2, 1))) == LENGTH - 6


@pytest.mark.parametrize(
    ("version", "fault", "message"),
    [
        ("v2.1", {"kind": "mismatch", "how": "camera"}, "no video of another camera"),
        ("v3.0", {"kind": "mismatch", "how": "length"}, "shares its file"),
        ("v2.1", {"kind": "late"}, "'lag', 'mismatch', 'stuck', 'blank'"),
    ],
)
def test_a_fault_that_the_videos_cannot_have_is_refused(filmed, version, fault, message):
    with pytest.raises(UsnError, match=message):
        add_video_faults(filmed[version], "faulty", fault, 0.5)
    assert not list(Path().iterdir())
