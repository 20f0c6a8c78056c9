"""Faults of continuous actions: each is named, placed and repaired; sound data is left alone."""

from dataclasses import replace

import gymnasium
import numpy as np
import pandas as pd
import pytest

from tests.audit.arm import record
from usn import UsnError
from usn.audit import audit_labels, repair_labels
from usn.demonstrations import import_demonstrations
from usn.noise import add_fault

POSITIONS, SPEEDS = record(), record(commands_speed=True)
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def with_actions(recorded, actions):
    return replace(recorded, actions=actions.astype(np.float32), n_actions=actions.shape[1])


def error_left(actions, faulty):
    truth = faulty.true_actions
    return np.abs(actions - truth).sum() / np.abs(faulty.demonstrations.actions - truth).sum()


def with_every_fix(audit):
    fixes, actions = audit.fixes, np.stack(audit.table["action"])
    rows = audit.relabelled.first_rows[fixes["episode"]] + fixes["step"]
    actions[rows, fixes["channel"]] = fixes["action"]
    return actions


def of_kind(audit, kind):
    return audit.faults[audit.faults["kind"] == kind]


@pytest.mark.parametrize("clean", [POSITIONS, SPEEDS], ids=["positions", "speeds"])
def test_sound_data_has_no_fault(clean):
    audit = audit_labels(clean)
    assert audit.faults.empty
    assert np.array_equal(audit.relabelled.actions, clean.actions)
    assert audit.reliability == "good"


def test_spikes_in_every_episode_are_repaired():
    faulty = add_fault(SPEEDS, "scattered", 1, channel="all", share=0.4)
    assert error_left(repair_labels(faulty.demonstrations), faulty) < 0.15


def test_each_joints_own_lag_is_a_property():
    channels = audit_labels(POSITIONS).channels
    assert channels["lag"].tolist() == [2, 2, 6]
    assert channels["follower"].tolist() == channels["name"].tolist()
    assert set(channels["relation"]) == {"position"}


@pytest.mark.parametrize(
    ("clean", "noise", "settings", "kind"),
    [
        (POSITIONS, "offset", {}, "offset"),
        (SPEEDS, "offset", {}, "offset"),
        (POSITIONS, "gain", {"size": 0.6}, "gain"),
        (SPEEDS, "gain", {}, "gain"),
        (POSITIONS, "sign", {"about": "mean"}, "sign"),
        (SPEEDS, "sign", {}, "sign"),
        (POSITIONS, "swapped", {}, "swapped"),
        (POSITIONS, "lag", {"rows": [-3, 4]}, "lag"),
        (SPEEDS, "growing_lag", {}, "lag"),
        (POSITIONS, "stuck", {"longest": 40, "channel": "all"}, "stuck"),
        (POSITIONS, "scattered", {"channel": "all"}, "scattered"),
    ],
)
def test_a_fault_is_named_ranked_and_repaired(clean, noise, settings, kind):
    faulty = add_fault(clean, noise, 0.2, **settings)
    audit, is_hit = audit_labels(faulty.demonstrations), np.array([bool(k) for k in faulty.kinds])
    assert set(of_kind(audit, kind)["episode"]) == set(np.flatnonzero(is_hit))
    scores = audit.episodes["score"]
    assert scores[is_hit].min() >= 1 > scores[~is_hit].max()
    assert error_left(audit.relabelled.actions, faulty) < 0.2


@pytest.mark.parametrize(
    ("clean", "kind", "settings"),
    [
        (SPEEDS, "stuck", {"longest": 40}),
        (POSITIONS, "scattered", {}),
        (SPEEDS, "lag", {"rows": 3, "channel": 1}),
        (POSITIONS, "copy", {}),
    ],
)
def test_a_fix_that_physics_or_a_guess_could_undo_is_only_offered(clean, kind, settings):
    faulty = add_fault(clean, kind, 0.2, **settings)
    audit, is_hit = audit_labels(faulty.demonstrations), np.array([bool(k) for k in faulty.kinds])
    assert set(of_kind(audit, kind)["episode"]) == set(np.flatnonzero(is_hit))
    assert not audit.table["flagged"].any()
    assert error_left(with_every_fix(audit), faulty) < 0.2


def test_a_span_has_its_rows_and_channel():
    actions = SPEEDS.actions.copy()
    actions[360 + 40 : 360 + 80, 2] = actions[360 + 39, 2]
    (fault,) = audit_labels(with_actions(SPEEDS, actions)).faults.itertuples()
    assert (fault.kind, fault.episode, fault.start, fault.stop) == ("stuck", 3, 40, 80)
    assert fault.channel == 2


def test_the_episodes_that_agree_with_the_state_are_right_even_as_a_minority():
    actions = POSITIONS.actions + np.outer(POSITIONS.episodes >= 12, [0, 0, 17])
    audit = audit_labels(with_actions(POSITIONS, actions))
    assert "From episode 12 on, 'wrist' is 17 too high." in audit.findings
    assert np.abs(audit.relabelled.actions - POSITIONS.actions).max() < 0.5


@pytest.mark.parametrize(
    ("noise", "rate", "settings"),
    [
        ("sign", 0.4, {"shared": True}),
        ("lag", 0.4, {}),
        ("scattered", 1, {"share": 0.25}),
        ("stuck", 1, {"longest": 40, "channel": "all"}),
    ],
)
def test_a_common_fault_does_not_become_the_model(noise, rate, settings):
    faulty = add_fault(SPEEDS, noise, rate, **settings)
    assert error_left(with_every_fix(audit_labels(faulty.demonstrations)), faulty) < 0.2


def test_spans_are_filled_from_the_model_even_if_most_fast_motion_is_stuck():
    # As a pendulum's: a busy start, and then rest.
    speeds = np.random.default_rng(0).normal(size=(30, 120)) * np.where(np.arange(120) < 12, 1, 0.2)
    positions = (speeds.cumsum(axis=1) - speeds).reshape(-1, 1)
    logged = speeds.copy()
    logged[:24, 2:20] = speeds[:24, 1:2]
    steps = {"observation": positions, "action": logged.reshape(-1, 1), "episode": SPEEDS.episodes}
    repaired = repair_labels(import_demonstrations(steps).demonstrations).reshape(speeds.shape)
    assert np.abs(repaired - speeds).sum() < 0.2 * np.abs(logged - speeds).sum()


def swing_up(n_episodes=60):
    environment, rows = gymnasium.make("Pendulum-v1"), []
    for episode in range(n_episodes):
        state, _ = environment.reset(seed=episode)
        for _ in range(200):
            height, side, speed = state
            pumping = 0.1 * (speed + 0.01) * (15 - speed**2 / 2 - 15 * height)
            balancing = -10 * np.arctan2(side, height) - 2 * speed
            torque = np.clip([balancing if height > 0.85 else pumping], -2, 2)
            rows.append((state, torque, episode))
            state, *_ = environment.step(torque)
    columns = zip(("observation", "action", "episode"), zip(*rows, strict=True), strict=True)
    return import_demonstrations({name: np.array(own) for name, own in columns}).demonstrations


@pytest.mark.parametrize("seed", range(3))
def test_a_stuck_torque_is_filled_and_not_taken_for_the_speed_that_rests_with_it(seed):
    faulty = add_fault(swing_up(), "stuck", 1, shortest=40, longest=80, channel="all", seed=seed)
    audit = audit_labels(faulty.demonstrations)
    speed = faulty.demonstrations.observation_space.feature_names[-1]
    assert audit.channels.loc[0, ["follower", "relation"]].tolist() != [speed, "position"]
    assert error_left(audit.relabelled.actions, faulty) < 0.2


def test_a_command_with_a_curved_effect_is_judged():
    pushes = np.random.default_rng(0).uniform(-1, 1, size=(30, 120, 2))
    headings = np.random.default_rng(1).uniform(-2, 2, size=(30, 120))
    turned = (pushes @ [1, 1j]) * np.exp(1j * headings)
    places = turned.cumsum(axis=1) - turned
    states = np.stack([places.real, places.imag, headings], axis=-1).reshape(-1, 3)
    steps = {"observation": states, "action": pushes.reshape(-1, 2), "episode": SPEEDS.episodes}
    faulty = add_fault(import_demonstrations(steps).demonstrations, "sign", 0.2)
    assert error_left(repair_labels(faulty.demonstrations), faulty) < 0.2


@pytest.mark.parametrize("clean", [POSITIONS, SPEEDS], ids=["positions", "speeds"])
def test_a_command_that_was_not_reached_is_reported_and_kept(clean):
    faulty = add_fault(clean, "unreached", 0.1, size=2)
    audit = audit_labels(faulty.demonstrations)
    assert len(found := of_kind(audit, "unreached")) == 3
    assert not found["applied"].any()
    assert set(audit.fixes["id"]) >= set(found["id"])


def test_an_offset_or_sign_in_every_episode_is_reported_and_not_applied():
    audit = audit_labels(with_actions(POSITIONS, POSITIONS.actions * [1, -1, 1] + [0, 0, 17]))
    assert audit.faults[["kind", "channel"]].to_numpy().tolist() == [["sign", 1], ["offset", 2]]
    assert audit.faults["episode"].isna().all()
    assert audit.faults["size"][1] == pytest.approx(17, abs=0.3)
    assert not audit.table["flagged"].any()
    assert np.allclose(audit.fixes["action"], POSITIONS.actions[:, 1:].T.ravel(), atol=0.5)


def test_actions_that_trail_the_states_are_reported_and_moved_when_asked():
    late = add_fault(SPEEDS, "lag", 1, rows=4)
    audit = audit_labels(late.demonstrations)
    assert "--shift 4" in of_kind(audit, "lag")["message"].item()
    assert not audit.table["flagged"].any()
    assert error_left(audit_labels(late.demonstrations, shift=4).relabelled.actions, late) < 0.1


@pytest.mark.parametrize(("name", "kind"), [("last_action", "leak"), ("speed", "copy")])
def test_an_observation_that_holds_the_command_does_not_vouch_for_it(name, kind):
    faulty = add_fault(SPEEDS, "offset", 0.2)
    logged = faulty.demonstrations
    states = {"position": logged.observations, name: np.roll(logged.actions, 1, axis=0)}
    steps = {"observation": states, "action": logged.actions, "episode": logged.episodes}
    audit = audit_labels(steps)
    assert of_kind(audit, kind)["episode"].isna().item()
    assert error_left(with_every_fix(audit), faulty) < 0.1
    # A speed may have been measured, and then the action is right.
    assert audit.table["flagged"].any() == (kind == "leak")


def test_actions_that_only_copy_the_state_are_not_judged():
    audit = audit_labels(with_actions(POSITIONS, POSITIONS.observations))
    assert audit.reliability == "poor"
    assert audit.faults["kind"].tolist() == ["copy"]
    assert audit.summary()["estimated_noise_rate"] is None


def test_channels_that_cannot_be_judged_are_named_and_left_alone():
    stream = np.random.default_rng(0)
    grips = SPEEDS.steps > stream.integers(20, 100, SPEEDS.n_episodes)[SPEEDS.episodes]
    others = [
        np.zeros(len(SPEEDS)),
        stream.normal(size=len(SPEEDS)),
        grips + 0.3 * (SPEEDS.episodes == 5),
    ]
    audit = audit_labels(with_actions(SPEEDS, np.column_stack([SPEEDS.actions, *others])))
    assert audit.channels["judged"].tolist()[2:] == ["yes", "constant", "no", "values only"]
    assert audit.faults[["kind", "episode", "channel"]].to_numpy().tolist() == [["offset", 5, 5]]
    assert any("cannot be judged: '4'" in finding for finding in audit.findings)


@pytest.mark.parametrize(
    ("noise", "kind"), [("idle", "idle"), ("timing", "timing"), ("dropped_rows", None)]
)
def test_faults_of_the_recording_change_no_action(noise, kind):
    faulty = add_fault(POSITIONS, noise, 0.2)
    audit = audit_labels(faulty.demonstrations)
    assert not audit.table["flagged"].any()
    if kind:
        hit = {episode for episode, kinds in enumerate(faulty.kinds) if kinds}
        assert set(of_kind(audit, kind)["episode"]) == hit


def test_metadata_that_the_data_contradicts_is_a_fault():
    audit = audit_labels(replace(SPEEDS, fps=30, contradictions=("the totals are wrong",)))
    totals, rate = of_kind(audit, "metadata")["message"]
    assert totals == "whole file: the totals are wrong"
    assert "30 rows a second, and the timestamps show 20" in rate


def test_an_angle_that_wraps_is_no_jump_and_is_repaired_within_its_turn():
    def wrapped(degrees):
        return ((degrees + 170) % 360 - 180).astype(np.float32)

    faulty = add_fault(POSITIONS, "lag", 0.2, rows=4)
    logged = faulty.demonstrations
    audit = audit_labels(
        replace(
            logged,
            actions=wrapped(logged.actions + 180),
            observations=wrapped(logged.observations + 180),
        )
    )
    assert set(audit.faults["kind"]) == {"lag", "wrap"}
    assert np.abs(audit.relabelled.actions).max() <= 180.5
    errors = (audit.relabelled.actions - wrapped(POSITIONS.actions + 180) + 180) % 360 - 180
    assert np.abs(errors).sum() < 0.2 * np.abs(logged.actions - POSITIONS.actions).sum()


def test_a_trusted_row_is_applied():
    trusted = pd.DataFrame({"episode": [1], "step": [7], "action": ["[1, 2, 3]"]})
    audit = audit_labels(SPEEDS, trusted=trusted)
    assert audit.relabelled.actions[127].tolist() == [1, 2, 3]
    assert audit.table["flagged"].sum() == 1


def test_trusted_rows_stop_a_repair_that_sides_with_a_faulty_majority():
    faulty = add_fault(SPEEDS, "sign", 0.7, shared=True)
    sound = [episode for episode, kinds in enumerate(faulty.kinds) if not kinds]
    assert audit_labels(faulty.demonstrations).table["flagged"].any()
    action = SPEEDS.actions[120 * sound[0] + 50].tolist()
    trusted = pd.DataFrame({"episode": [sound[0]], "step": [50], "action": [action]})
    assert not audit_labels(faulty.demonstrations, trusted=trusted).table["flagged"].any()


@pytest.mark.parametrize("start", [20, 70])
def test_an_offset_that_starts_within_an_episode_spares_the_rows_before(start):
    is_off = (POSITIONS.episodes == 3) & (POSITIONS.steps >= start)
    audit = audit_labels(with_actions(POSITIONS, POSITIONS.actions + np.outer(is_off, [17, 0, 0])))
    assert audit.faults[["kind", "start", "stop"]].to_numpy().tolist() == [["offset", start, 120]]
    assert np.abs(audit.relabelled.actions - POSITIONS.actions).max() < 0.5


@pytest.mark.parametrize("clean", [POSITIONS, SPEEDS], ids=["positions", "speeds"])
def test_commands_are_kept_where_a_sensor_froze(clean):
    observations = clean.observations.copy()
    for start in clean.first_rows[[3, 9]]:
        observations[start : start + 120, 1] = observations[start, 1]
    audit = audit_labels(replace(clean, observations=observations))
    assert set(of_kind(audit, "unreached")["episode"]) == {3, 9}
    assert not audit.table["flagged"].any()


def test_a_missing_timestamp_hides_no_gap():
    timestamps = SPEEDS.timestamps + 2 * ((SPEEDS.episodes == 4) & (SPEEDS.steps > 50))
    timestamps[10] = np.nan
    assert audit_labels(replace(SPEEDS, timestamps=timestamps)).faults["episode"].tolist() == [0, 4]


def test_a_switch_with_stray_values_is_found():
    grips = (SPEEDS.steps > 30 + 2 * SPEEDS.episodes).astype(float)
    logged = grips.copy()
    logged[[250, 1300]], logged[600:630] = 0.5, np.linspace(0.3, 0.7, 30)
    audit = audit_labels(with_actions(SPEEDS, np.column_stack([SPEEDS.actions, logged])))
    assert audit.faults["episode"].tolist() == [2, 5, 10]
    assert np.allclose(with_every_fix(audit)[[250, 1300], 3], grips[[250, 1300]], atol=1e-6)


@pytest.mark.parametrize("n_rows", [1, 5, 130])
def test_a_few_rows_are_not_judged(n_rows):
    audit = audit_labels(SPEEDS.take(slice(n_rows)))
    assert (audit.reliability, audit.table["flagged"].sum()) == ("poor", 0)


@pytest.mark.parametrize(
    ("recorded", "options", "cause"),
    [
        (SPEEDS, {"latency": 2}, "latency is for discrete actions"),
        (SPEEDS, {"assume_uniform_rate": True}, "for discrete actions"),
        (replace(SPEEDS, sequential=False), {}, "unordered"),
        (replace(SPEEDS, observations=np.zeros((3600, 1, 8, 8), np.uint8)), {}, "images"),
        (with_actions(SPEEDS, np.zeros((3600, 257))), {}, "at most 256"),
    ],
)
def test_what_cannot_be_audited_is_refused(recorded, options, cause):
    with pytest.raises(UsnError, match=cause):
        audit_labels(recorded, **options)
