from dataclasses import replace

import numpy as np
import pytest

from tests.frames import lamp_demonstrations
from usn.audit import audit_labels, repair_labels
from usn.audit.models.categorical.examples import Examples
from usn.audit.models.categorical.findings import NOT_BORNE_OUT
from usn.audit.models.categorical.readers import ReaderEncoder, find_false_actions, without_answers
from usn.config.tasks import EnvironmentSettings, RecordingSettings
from usn.environments.recording import record
from usn.environments.rollouts import random_actor
from usn.noise import corrupt_actions


def test_the_frame_after_a_step_repairs_its_label():
    clean = lamp_demonstrations(2000, lamp_shows="the action just taken")
    noisy = corrupt_actions(
        clean.observations, clean.actions, n_actions=3, kind="state_dependent", rate=0.3
    )
    repaired = repair_labels(replace(clean, actions=noisy))
    assert (noisy == clean.actions).mean() < 0.75
    assert (repaired == clean.actions).mean() > 0.88


def test_a_mistake_that_follows_the_state_is_not_taken_for_an_action():
    """Label 2 is 45% of the rows, and wins wherever the readers cannot choose between 0 and 1."""
    stream = np.random.default_rng(0)
    truth, sureness = stream.integers(2, size=4000), stream.uniform(0.5, 1, 4000)
    labels = np.where(stream.random(4000) < 0.45, 2, truth)
    chances = np.full((4000, 3), 0.45)
    chances[:, :2] = 0.55 * np.where(np.eye(2)[truth], sureness[:, None], 1 - sureness[:, None])
    recorded = Examples.unordered(np.pad(chances, [(0, 0), (1, 0)]), labels)
    assert find_false_actions(recorded) == [2]
    answers = without_answers(recorded, [2]).features[:, 1:]
    np.testing.assert_array_equal(answers.argmax(axis=1), truth)
    assert find_false_actions(replace(recorded, actions=chances.argmax(axis=1))) == []


def test_a_game_can_be_probed_and_its_last_rows_are_left_alone():
    game = EnvironmentSettings(id="ALE/Qbert-v5", kwargs={"screen_size": 40})
    played = record(random_actor(6, np.random.default_rng(0)), game, RecordingSettings(episodes=1))
    audit = audit_labels(replace(played, final_observations={}), probe=game, probe_steps=50)
    assert audit.extra_information == "50 simulator steps"
    assert "Rows with no next state (1 here) were left alone." in audit.findings
    assert audit.table["suspicion"].iloc[-1] == 0


def read_as(monkeypatch, chances):
    """Stands in for readers whose answers are these."""
    features = np.pad(4 * chances / chances.sum(axis=1, keepdims=True), [(0, 0), (1, 0)])
    monkeypatch.setattr(ReaderEncoder, "__init__", lambda *_: None)
    monkeypatch.setattr(ReaderEncoder, "encode", lambda *_: features.astype(np.float32))


@pytest.mark.parametrize(("where_surest", "elsewhere"), [(0, 0.35), (0.2, 0.5)])
def test_a_weak_readers_errors_are_not_taken_for_wrong_labels(monkeypatch, where_surest, elsewhere):
    """It errs least where it is surest, and far more where it is nearly so."""
    clean = lamp_demonstrations(2000, lamp_shows="the action just taken")
    stream = np.random.default_rng(0)
    is_surest = stream.random(2000) < 0.2
    is_misread = stream.random(2000) < np.where(is_surest, where_surest, elsewhere)
    read = (clean.actions + is_misread * stream.integers(1, 3, 2000)) % 3
    read_as(monkeypatch, np.eye(3)[read] + np.where(is_surest, 0.01, 0.02)[:, None])
    np.testing.assert_array_equal(repair_labels(clean), clean.actions)


def test_nothing_is_changed_if_the_readers_bear_out_no_label(monkeypatch):
    clean = lamp_demonstrations(4000, lamp_shows="the action just taken")
    stream = np.random.default_rng(0)
    read = (clean.actions + stream.choice(3, 4000, p=[0.4, 0.3, 0.3])) % 3
    read_as(monkeypatch, np.eye(3)[read] + stream.uniform(0, 0.1, (4000, 1)))
    audit = audit_labels(clean)
    assert audit.reliability == "poor" and NOT_BORNE_OUT in audit.findings
    np.testing.assert_array_equal(audit.relabelled.actions, clean.actions)


def test_nothing_is_changed_if_most_rows_have_a_label_taken_for_a_mistake(monkeypatch):
    """The commonest action leaves no trace, and the other two are misread as it."""
    stream = np.random.default_rng(0)
    actions = stream.choice(3, 4000, p=[0.6, 0.2, 0.2])
    clean = replace(lamp_demonstrations(4000, lamp_shows="the action just taken"), actions=actions)
    guessed = stream.choice(3, 4000, p=[0.1, 0.45, 0.45])
    read = np.where(actions == 0, guessed, actions * (stream.random(4000) < 0.75))
    read_as(monkeypatch, np.eye(3)[read] + np.where(actions == 0, 0.5, 0.01)[:, None])
    audit = audit_labels(clean)
    assert audit.reliability == "poor" and NOT_BORNE_OUT in audit.findings
    np.testing.assert_array_equal(audit.relabelled.actions, actions)
