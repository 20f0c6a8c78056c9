import json
from dataclasses import replace

import numpy as np
import pytest

from tests.audit.walker import SIMULATOR, Walker, walk, with_noise
from usn.audit import audit_labels, repair_labels
from usn.audit.sampling import split_into_folds
from usn.config.tasks import EnvironmentSettings
from usn.errors import UsnError
from usn.noise import confusion_matrix
from usn.runtime.seeds import episode_seeds

CLEAN = walk()
MOSTLY_WRONG = with_noise(CLEAN, "pairflip", 0.8)


def share_right(labels, clean=CLEAN):
    return (labels == clean.actions).mean()


def test_an_audit_finds_the_wrong_labels_and_measures_the_noise():
    noisy = with_noise(CLEAN, "state_dependent", 0.25)
    is_wrong = noisy.actions != CLEAN.actions

    audit = audit_labels(noisy)

    table = audit.table
    assert list(table) == [
        *("episode", "step", "action", "suggested_action", "suspicion", "flagged"),
        *("source_row", "source_episode"),
    ]
    assert (table["action"] == noisy.actions).all()
    assert (table["flagged"] == is_wrong).mean() > 0.98
    assert (audit.relabelled.actions == table["suggested_action"]).all()
    assert share_right(audit.relabelled.actions) > 0.98
    assert audit.estimated_noise_rate == pytest.approx(is_wrong.mean(), abs=0.02)
    truth = confusion_matrix(CLEAN.actions, noisy.actions, 4)
    np.testing.assert_allclose(audit.confusion, truth, atol=8)
    assert (audit.findings, audit.reliability) == ((), "good")
    summary = json.loads(json.dumps(audit.summary(), allow_nan=False))
    assert (summary["flagged"], summary["extra_information"]) == (table["flagged"].sum(), "none")


@pytest.mark.parametrize("kind", ["symmetric", "pairflip"])
def test_a_repair_restores_the_actions(kind):
    assert share_right(repair_labels(with_noise(CLEAN, kind, 0.3))) > 0.97


def test_clean_labels_stay_even_where_the_demonstrator_is_erratic_or_holds_a_key():
    clean = walk(whim=0.8, hold=0.8)
    audit = audit_labels(clean)
    assert audit.table["flagged"].mean() < 0.005
    assert audit.findings == ()


def test_lagging_labels_are_repaired_and_named_as_such():
    audit = audit_labels(with_noise(CLEAN, "delay", 0.3))
    assert share_right(audit.relabelled.actions) > 0.98
    assert any("lag behind" in finding for finding in audit.findings)


def test_one_short_episode_is_audited_in_blocks():
    clean = walk(n_episodes=1, length=300)
    audit = audit_labels(with_noise(clean, "symmetric", 0.2))
    assert share_right(audit.relabelled.actions, clean) > 0.95
    assert any("contiguous blocks" in finding for finding in audit.findings)


def test_folds_never_split_an_episode():
    episodes = np.repeat(np.arange(12), np.arange(5, 17))
    folds, by_episode = split_into_folds(episodes, 5)
    assert by_episode
    assert set(folds) == set(range(5))
    assert all(len(set(folds[episodes == episode])) == 1 for episode in range(12))


def test_a_repair_depends_on_its_seed_and_not_on_the_rewards():
    noisy = with_noise(walk(10), "symmetric", 0.4)
    rewarded = replace(noisy, rewards=np.arange(len(noisy), dtype=float))
    first, again, other = audit_labels(noisy), audit_labels(rewarded), audit_labels(noisy, seed=1)
    assert first.table.equals(again.table)
    assert not first.table.equals(other.table)


def test_past_one_half_the_labels_alone_mislead_and_trusted_rows_put_that_right():
    asked = []

    def ask(rows):
        asked.extend(rows)
        return CLEAN.actions[rows]

    assert share_right(repair_labels(MOSTLY_WRONG)) < 0.05
    assert share_right(repair_labels(MOSTLY_WRONG, ask=ask, trusted_rows=40)) > 0.97
    assert len(asked) == len(set(asked)) == 40


def test_a_probe_puts_it_right_within_its_budget_and_on_its_own_seeds():
    Walker.steps_taken, Walker.seeds_used = 0, ()
    repaired = repair_labels(MOSTLY_WRONG, probe=SIMULATOR, probe_steps=1003, seed=3)
    assert share_right(repaired) > 0.97
    assert Walker.steps_taken == 1003
    assert all(seed in episode_seeds("probing", 3) for seed in Walker.seeds_used)


@pytest.mark.parametrize(
    ("kind", "rate"), [("state_dependent", 0.8), ("symmetric", 0.9), ("pairflip", 0.3)]
)
def test_assuming_a_uniform_rate_names_the_actions_with_no_other_help(kind, rate):
    clean = walk(200, whim=0.9)
    repaired = repair_labels(with_noise(clean, kind, rate), assume_uniform_rate=True)
    assert share_right(repaired, clean) > 0.95


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trusted_rows": 5}, "someone to ask"),
        ({"trusted_rows": 5, "ask": lambda rows: rows[:2]}, "must return 5 actions"),
        ({"probe_steps": 5}, "needs an environment"),
        ({"probe_steps": 5, "probe": EnvironmentSettings(id="CartPole-v1")}, "4 features"),
        ({"probe_steps": 5, "probe": SIMULATOR, "assume_uniform_rate": True}, "better evidence"),
    ],
)
def test_help_that_cannot_be_used_is_refused(options, message):
    with pytest.raises(UsnError, match=message):
        repair_labels(CLEAN, **options)


def test_a_few_wrong_labels_in_each_short_episode_are_repaired():
    assert share_right(repair_labels(with_noise(CLEAN, "symmetric", 0.03))) > 0.997
