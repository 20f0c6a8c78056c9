"""Sound recordings stay as they are, at any size, and a sensor's fault never reaches an action."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from tests.audit.arm import record
from tests.audit.walker import walk
from usn import UsnError
from usn.audit import audit_labels, batches, summing_up
from usn.audit.faults import Fault
from usn.audit.models.continuous.model import ContinuousModel
from usn.audit.trust import Grade
from usn.demonstrations import write_demonstrations
from usn.noise import add_fault

ARM = record()


def reported(audit):
    faults = audit.faults[audit.faults["id"].isin(audit.fixes["id"])]
    return faults["episode"].nunique() / audit.recorded.n_episodes


def slippery_arm(seed):
    """Its speeds are followed with slow errors, large enough to matter."""
    clean, stream = record(150, 80, commands_speed=True, seed=seed), np.random.default_rng(seed + 9)
    slips = ndimage.gaussian_filter1d(stream.normal(size=(150, 80, 3)), 8, axis=1).reshape(-1, 3)
    return replace(clean, actions=clean.actions + (100 * slips).astype(np.float32))


def shaky_walker(seed):
    clean = walk(150, 30, hold=0.5)
    noise = np.random.default_rng(seed).normal(0, 0.1, clean.observations.shape)
    return replace(clean, observations=clean.observations + noise, final_observations={})


@pytest.mark.parametrize("sound", [slippery_arm, shaky_walker])
def test_the_false_alarm_rate_holds_on_sound_recordings(sound):
    assert np.mean([reported(audit_labels(sound(seed))) for seed in range(3)]) <= 0.01


def test_it_would_not_hold_if_rows_counted_as_independent(monkeypatch):
    monkeypatch.setattr(ContinuousModel, "residuals", lambda _: [])
    assert reported(audit_labels(slippery_arm(0))) > 0.05


def test_a_lower_rate_asks_for_more_evidence():
    faulty = add_fault(slippery_arm(0), "offset", 0.01, size=2).demonstrations
    usual, lower = (reported(audit_labels(faulty, false_alarm_rate=p)) for p in (0.01, 1e-30))
    assert usual == 2 / 150 and lower == 0


@pytest.mark.parametrize("rate", [0, 1, "low"])
def test_a_rate_that_is_no_probability_is_refused(rate):
    with pytest.raises(UsnError, match="between 0 and 1"):
        audit_labels(ARM, false_alarm_rate=rate)


@pytest.mark.parametrize("every", [3, 10])
def test_a_grasp_is_never_changed(every):
    closing = 40 * np.clip(np.minimum(ARM.steps - 20, 110 - ARM.steps) / 10, 0, 1)
    creeping = np.where(ARM.episodes % every == 0, 15 + ARM.steps / 40, np.inf)
    fingers = np.minimum(np.roll(closing, 2), creeping)
    gripping = replace(
        ARM,
        observations=np.column_stack([ARM.observations, fingers]).astype(np.float32),
        actions=np.column_stack([ARM.actions, closing]).astype(np.float32),
        n_actions=4,
    )
    assert not audit_labels(gripping).table["flagged"].any()


def test_a_load_on_a_joint_that_hardly_moves_is_no_fault():
    stream = np.random.default_rng(0)
    resting = stream.normal(0, 1, 30)[ARM.episodes] + stream.normal(0, 0.02, len(ARM))
    sag = np.where(ARM.episodes % 7 == 0, 0.8, 0) + stream.normal(0, 0.02, len(ARM))
    arm = replace(
        ARM,
        observations=np.column_stack([ARM.observations, resting - sag]).astype(np.float32),
        actions=np.column_stack([ARM.actions, resting]).astype(np.float32),
        n_actions=4,
    )
    assert audit_labels(arm).faults.empty


@pytest.mark.parametrize(
    "misread",
    [lambda x: np.add(x, [0, 17, 0]), lambda x: x[:, [1, 0, 2]], lambda x: x * [1, -1, 1]],
)
def test_a_sensors_fault_is_not_copied_into_the_actions(misread):
    states = np.where(ARM.episodes[:, None] >= 22, misread(ARM.observations), ARM.observations)
    audit = audit_labels(replace(ARM, observations=states.astype(np.float32)))
    assert set(audit.faults["episode"]) == set(range(22, 30))
    assert not audit.table["flagged"].any()


def test_a_repair_of_most_rows_is_not_called_good():
    actions = ARM.actions + np.outer(ARM.episodes >= 12, [0, 0, 17]).astype(np.float32)
    audit = audit_labels(replace(ARM, actions=actions))
    assert audit.reliability == "limited" and "60% of the rows" in " ".join(audit.findings)


@pytest.mark.parametrize(
    ("clean", "kind"), [(record(60), "sign"), (walk(90, 80, hold=0.5), "lag")], ids=["arm", "walk"]
)
def test_a_model_fitted_on_a_sample_judges_every_episode(clean, kind, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_ROWS", 2500)
    faulty = add_fault(clean, kind, 0.2)
    audit = audit_labels(faulty.demonstrations)
    assert audit.faults["episode"].tolist() == [e for e, own in enumerate(faulty.kinds) if own]
    assert np.isclose(audit.relabelled.actions, clean.actions, atol=0.5).mean() > 0.995


def test_a_long_episode_is_judged_in_pieces(monkeypatch):
    monkeypatch.setattr(batches, "LONGEST_PIECE", 300)
    clean = record(1, 3600)
    logged = clean.actions.copy()
    logged[1950:1980] = logged[1949]
    faults = audit_labels(replace(clean, actions=logged)).faults
    assert faults[["kind", "episode", "start", "stop"]].values.tolist() == [
        ["stuck", 0, 1950, 1980]
    ]


def test_labels_have_a_clock_too_and_channels_have_rows_to_check():
    clean = walk()
    times = clean.steps / 10 + ((clean.episodes == 4) & (clean.steps > 9))
    audit = audit_labels(replace(clean, timestamps=times, contradictions=("a total is wrong",)))
    assert audit.faults[["kind", "start"]].fillna(0).values.tolist() == [
        ["metadata", 0],
        ["timing", 9],
    ]
    assert len(audit_labels(ARM).checklist()) == 200


def test_continuous_actions_are_audited_without_torch():
    write_demonstrations(record(12), "arm.parquet")
    program = (
        "import sys; from usn.cli import main; "
        "main(['audit', 'arm.parquet', '--out', 'audit'], standalone_mode=False); "
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize(
    ("reliability", "n_odd", "is_applied"),
    [("limited", 6, False), ("limited", 3, True), ("good", 6, True)],
)
def test_a_weak_model_that_most_episodes_depart_from_writes_nothing(reliability, n_odd, is_applied):
    def fault(kind, episode):
        fix = np.array([episode]), np.zeros(1), np.zeros(1, int)
        return Fault(kind, "", 1, (episode, episode + 1), 0, 1, *fix)

    odd, lag = [fault("unreached", episode) for episode in range(n_odd)], fault("lag", 9)
    summing_up.withdraw_by_groups([*odd, lag], np.arange(10), Grade(reliability))
    assert lag.is_applied == is_applied
