"""Faults of sensors, merged sets and files: each is named for what it is, and no action changes."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tests.audit.arm import record
from usn.audit import audit_labels
from usn.demonstrations import Demonstrations, import_demonstrations
from usn.noise import add_fault

ARM, SPEEDS = record(task=60), record(task=60, commands_speed=True)
BATCH = {"rate": 0.3, "consecutive": True}
SENSOR = BATCH | {"stream": "state", "shared": True}
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def touched(faulty):
    return {episode for episode, kinds in enumerate(faulty.kinds) if kinds}


def named(audit):
    faults = audit.faults[audit.faults["kind"] != "idle"]
    return {key: set(own["episode"]) for key, own in faults.groupby(["kind", "stream"])}


def test_sound_data_has_none():
    assert not named(audit_labels(ARM))


@pytest.mark.parametrize(
    ("clean", "kind", "settings", "words"),
    [
        (ARM, "stuck", {"channel": "all", "shortest": 30, "longest": 30}, "the state is frozen"),
        (ARM, "stuck", {"channel": 0, "shortest": 15, "longest": 15}, "'shoulder' is frozen"),
        (ARM, "swapped", {"channels": [0, 2]}, "'shoulder' and 'wrist' are swapped"),
        (SPEEDS, "swapped", {"channels": [0, 2]}, "'shoulder' and 'wrist' are swapped"),
        (ARM, "offset", {"channel": 1, "size": 1.5, "direction": "up"}, "'elbow' .* too high"),
        (ARM, "lag", {"channel": 1, "rows": 5}, "'elbow' answers 5 rows later"),
    ],
)
def test_a_sensors_fault_is_the_states(clean, kind, settings, words):
    faulty = add_fault(clean, kind, **SENSOR, **settings)
    audit = audit_labels(faulty.demonstrations)
    assert named(audit) == {(kind, "state"): touched(faulty)}
    assert audit.faults.query("stream == 'state'")["message"].str.contains(words).all()
    assert np.array_equal(audit.relabelled.actions, clean.actions)
    assert set(audit.episodes.nlargest(9, "score")["episode"]) == touched(faulty)


def test_a_late_joint_moves_no_action_that_is_a_copy_of_the_next_state():
    states = ARM.observations
    guided = replace(
        ARM, actions=states[np.minimum(np.arange(len(ARM)) + 1, ARM.last_rows[ARM.episodes])]
    )
    faulty = add_fault(guided, "lag", **SENSOR, channel=1, rows=2)
    assert not audit_labels(faulty.demonstrations).table["flagged"].any()


@pytest.mark.parametrize(
    ("how", "words"),
    [
        ("degrees", "in degrees, where the other episodes have radians"),
        ("zero", "from another zero"),
        ("direction", "reversed"),
        ("deltas", "given as a delta"),
    ],
)
def test_a_merged_batch_is_named_once(how, words):
    faulty = add_fault(ARM, "convention", **BATCH, how=how, channel=0)
    audit, hit = audit_labels(faulty.demonstrations), touched(faulty)
    assert named(audit) == {("convention", "action"): hit}
    (sentence,) = [own for own in audit.findings if words in own]
    assert sentence.startswith(f"In episodes {min(hit)} to {max(hit)},")
    assert not audit.table["flagged"].any()


@pytest.mark.parametrize("is_switch", [True, False])
def test_a_command_that_no_state_follows_is_a_convention_only_if_it_is_a_switch(is_switch):
    """Faults elsewhere can hide what follows a torque, which the model would then have mended."""
    swing = np.clip(np.sin(np.linspace(-1, 5 * np.pi + 1, ARM.lengths[0])), 0, 1)[ARM.steps]
    command = swing > 1 / 2 if is_switch else swing
    command = 60 * np.where(ARM.episodes >= 21, 1.0 - command, command)
    steps = {
        "observation": ARM.observations,
        "action": np.column_stack([ARM.actions, command]),
        "episode": ARM.episodes,
    }
    found = named(audit_labels(import_demonstrations(steps).demonstrations))
    assert found.get(("convention", "action")) == (set(range(21, 30)) if is_switch else None)


def test_a_fault_within_a_merged_batch_is_repaired_in_that_batchs_units():
    merged = add_fault(ARM, "convention", **BATCH, how="degrees")
    actions, episode = merged.demonstrations.actions.copy(), min(touched(merged))
    actions[ARM.episodes == episode, 1] += np.degrees(15)
    audit = audit_labels(replace(merged.demonstrations, actions=actions))
    assert named(audit)["offset", "action"] == {episode}
    np.testing.assert_allclose(audit.relabelled.actions, merged.true_actions, atol=np.degrees(1))


@pytest.mark.parametrize("change", [[-1, 1, 1], [0.5, 1.5, 0.7]], ids=["other side", "other reach"])
def test_another_task_is_no_fault(change):
    home, is_other = np.array([10, -20, 0]), (ARM.episodes >= 20)[:, None]
    states, actions = (
        np.where(is_other, home + change * (own - home), own).astype(np.float32)
        for own in (ARM.observations, ARM.actions)
    )
    assert not named(audit_labels(replace(ARM, observations=states, actions=actions)))


def with_quaternions(recorded):
    states, actions = (
        Rotation.from_rotvec(own / 100).as_quat().astype(np.float32)
        for own in (recorded.observations, recorded.actions)
    )
    ends = recorded.terminated, recorded.truncated
    return Demonstrations(states, actions, recorded.episodes, *ends, n_actions=4)


@pytest.mark.parametrize(
    ("clean", "settings"), [(ARM, {}), (with_quaternions(ARM), {"how": "quaternion", "channel": 0})]
)
def test_numbers_that_leap_are_named_and_not_taken_for_wrong_actions(clean, settings):
    faulty = add_fault(clean, "wrap", 0.2, **settings)
    audit = audit_labels(faulty.demonstrations)
    assert set(audit.faults.query("kind != 'idle'")["kind"]) == {"wrap"}
    assert set(audit.faults.query("kind == 'wrap'")["episode"]) == touched(faulty)
    assert not audit.table["flagged"].any()


def test_a_duplicate_names_its_original():
    counts = replace(ARM, observations=ARM.observations.round())  # As an encoder gives them.
    faulty = add_fault(counts, "duplicate", 0.1)
    faults = audit_labels(faulty.demonstrations).faults.query("kind == 'duplicate'")
    originals = ARM.episodes[faulty.rows[faulty.demonstrations.first_rows[30:]]]
    assert faults["episode"].tolist() == [30, 31, 32]
    assert faults["size"].tolist() == originals.tolist()


def test_attempts_that_come_home_are_told_apart():
    faulty = add_fault(ARM, "reset", 0.15)
    joined, faults = faulty.demonstrations, audit_labels(faulty.demonstrations).faults
    resets = faults[faults["kind"] == "reset"]
    found = joined.first_rows[resets["episode"]] + resets["stop"].to_numpy(int)
    assert found == pytest.approx(np.setdiff1d(ARM.first_rows, joined.first_rows), abs=10)


@pytest.mark.parametrize("stream", ["state", "action"])
def test_missing_numbers_are_named_and_the_rest_is_audited(stream):
    offset = add_fault(ARM, "offset", 0.2)
    faulty = add_fault(offset.demonstrations, "missing", 0.3, stream=stream, rows=10)
    found = named(audit_labels(faulty.demonstrations))
    assert found == {("missing", stream): touched(faulty), ("offset", "action"): touched(offset)}
