"""Faults of spans and episodes: each is named, placed and repaired."""

from dataclasses import replace

import numpy as np
import pytest

from tests.audit.walker import walk
from usn.audit import audit_labels, repair_labels
from usn.audit.batches import Batch
from usn.audit.models.categorical import explaining
from usn.audit.models.categorical.explaining import explain_roughly
from usn.audit.models.categorical.features import Reader
from usn.audit.models.categorical.shifts import Shift
from usn.audit.models.resets import lead_to_a_start
from usn.noise import add_fault

CLEAN = walk(40, 80, hold=0.6)


def share_right(audit, faulty):
    return (audit.relabelled.actions == faulty.true_actions).mean()


def rows_of(audit, kind):
    """A mask of the rows within the faults of one kind."""
    is_inside = np.zeros(len(audit.table), bool)
    for fault in audit.faults[audit.faults["kind"] == kind].itertuples():
        first = audit.relabelled.first_rows[fault.episode]
        is_inside[first + fault.start : first + fault.stop] = True
    return is_inside


@pytest.mark.parametrize(
    ("noise", "rate", "settings", "kind"),
    [
        ("stuck", 0.25, {"shortest": 15, "longest": 40}, "stuck"),
        ("lost_input", 0.05, {"shortest": 15, "longest": 40, "action": 2}, "stuck"),
        ("lag", 0.4, {"rows": [-2, 4]}, "lag"),
        ("growing_lag", 1, {"rows": 4}, "lag"),
    ],
)
def test_a_fault_is_named_placed_and_repaired(noise, rate, settings, kind):
    faulty = add_fault(CLEAN, noise, rate, **settings)
    audit = audit_labels(faulty.demonstrations)
    assert share_right(audit, faulty) > 0.995
    assert rows_of(audit, kind)[faulty.is_wrong].mean() > 0.9
    assert audit.estimated_noise_rate == pytest.approx(faulty.is_wrong.mean(), abs=0.01)
    assert audit.faults["applied"].all() and audit.reliability == "good"


def test_a_fit_that_starts_a_row_off_does_not_settle_on_an_experts_next_action():
    expert = walk(40, 80, whim=0.03)
    whole = Batch(expert, np.arange(len(expert)), is_any := np.ones(len(expert), bool), ~is_any)
    features = Reader(whole, latency=0, allows_window=True, seed=0).sample
    found = explain_roughly(replace(features, likely_shift=1), seed=0)
    assert (found.alignment.lags == 0).mean() > 0.99


def test_swapped_episodes_are_named_in_the_users_words_and_ranked_first():
    own_ids = replace(CLEAN, source_episodes=np.arange(1000, 1040))
    faulty = add_fault(own_ids, "swapped", 0.2, actions=[0, 2])
    episodes = np.unique(CLEAN.episodes[faulty.is_wrong]).tolist()

    audit = audit_labels(faulty.demonstrations)

    assert audit.faults["episode"].tolist() == episodes
    assert audit.faults["message"][0].startswith(
        f"episode {1000 + episodes[0]}: 'east' and 'west' are swapped"
    )
    worst = audit.episodes.nlargest(len(episodes), "score")
    assert (sorted(worst["episode"]), set(worst["kinds"])) == (episodes, {"swapped"})
    assert share_right(audit, faulty) == 1


def test_several_faults_at_once_are_told_apart_and_their_fixes_make_the_repair():
    faulty = add_fault(add_fault(CLEAN, "swapped", 0.2), "lag", 0.2, seed=1)
    faulty = add_fault(add_fault(faulty, "stuck", 0.1, seed=2, longest=30), "scattered", 0.1)

    audit = audit_labels(faulty.demonstrations)

    assert set(audit.faults["kind"]) == {"swapped", "lag", "stuck", "scattered"}
    assert share_right(audit, faulty) > 0.99
    assert faulty.is_wrong[audit.table["suspicion"] > 0.9].mean() > 0.99
    fixes = audit.fixes[audit.fixes["id"].isin(audit.faults.query("applied")["id"])]
    labels = faulty.demonstrations.actions.copy()
    labels[CLEAN.first_rows[fixes["episode"]] + fixes["step"]] = fixes["action"]
    np.testing.assert_array_equal(labels, audit.relabelled.actions)
    assert len(fixes) == audit.table["flagged"].sum()


@pytest.mark.parametrize(("encoding", "columns"), [("number", [2]), ("one_hot", [2, 3, 4, 5])])
def test_a_leaked_label_is_set_aside(encoding, columns):
    faulty = add_fault(walk(), "leak", 0.25, encoding=encoding)
    audit = audit_labels(faulty.demonstrations)
    leaks = audit.faults[audit.faults["kind"] == "leak"]
    assert leaks["channel"].tolist() == columns and leaks["episode"].isna().all()
    assert share_right(audit, faulty) > 0.98


def test_unmarked_resets_are_found_and_their_labels_left():
    faulty = add_fault(CLEAN, "reset", 0.5)
    is_hidden = np.isin(np.arange(len(CLEAN)), CLEAN.last_rows)
    is_hidden[faulty.demonstrations.last_rows] = False
    audit = audit_labels(faulty.demonstrations)
    is_found = rows_of(audit, "reset")
    assert is_found[is_hidden].mean() > 0.7 and not is_found[~is_hidden].any()
    # A jump that happens to equal an action's effect cannot be told from one.
    assert not audit.table["flagged"][is_found | ~is_hidden].any()


def test_dropped_rows_are_found_and_their_labels_left():
    faulty = add_fault(walk(40, 80, hold=0.9), "dropped_rows", 0.05)
    audit = audit_labels(faulty.demonstrations)
    is_before_gap, is_found = np.diff(faulty.rows, append=0) > 1, rows_of(audit, "dropped_rows")
    assert is_found.sum() > 20 and is_before_gap[is_found].all()
    assert audit.table["flagged"].mean() < 0.005


def test_labels_renamed_in_one_region_are_found_and_only_offered():
    settings = {"feature": 1, "softness": 0, "mistakes": "pairflip"}
    faulty = add_fault(walk(60, 80, whim=0.9), "region", 0.2, **settings)
    audit = audit_labels(faulty.demonstrations)
    region = audit.faults.iloc[0]
    assert (region["kind"], region["channel"], audit.reliability) == ("swapped", 1, "limited")
    assert "'north' stands for 'east'" in region["message"]
    assert not audit.table["flagged"].any()
    labels, fixes = faulty.demonstrations.actions.copy(), audit.fixes
    labels[audit.recorded.first_rows[fixes["episode"]] + fixes["step"]] = fixes["action"]
    assert (labels == faulty.true_actions).mean() > 0.98


def test_a_learners_repair_mends_spans_too():
    faulty = add_fault(CLEAN, "lost_input", 0.3)
    assert (repair_labels(faulty.demonstrations) == CLEAN.actions).mean() > 0.99


def test_labels_that_stay_out_of_step_after_every_try_are_left_alone(monkeypatch):
    monkeypatch.setattr(explaining, "MOST_STARTS", 1)
    monkeypatch.setattr(explaining, "find_shift", lambda *_: Shift(1, 1, 0))
    audit = audit_labels(add_fault(CLEAN, "growing_lag", 1, rows=4).demonstrations)
    assert audit.reliability == "poor" and not audit.table["flagged"].any()


def test_a_touchdown_in_a_short_file_is_no_reset():
    heights, speeds = np.linspace(1.4, 0, 50), np.linspace(-0.1, -2, 50)
    fall = np.vstack([np.column_stack([heights, speeds]), np.zeros((10, 2))])
    states = np.vstack([np.add(fall, [0.05 * n, 0]) for n in range(4)])
    touchdown, unmarked = 49, 179
    found = lead_to_a_start(
        states / states.std(0), np.array([touchdown, unmarked]), np.array([0, 60, 120])
    )
    assert found.tolist() == [False, True]
