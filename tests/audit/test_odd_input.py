"""Input that is unusual, but legitimate."""

from dataclasses import replace

import numpy as np
import pytest

from tests.audit.arm import record
from tests.audit.walker import walk
from usn.audit import Audit, Detector, Hypothesis, audit_labels, batches
from usn.audit.review import overview
from usn.audit.review.contents import choose_contents

ARM, WALK = record(12, 60), walk(12, 30)


@pytest.mark.parametrize("clean", [ARM, WALK], ids=["arm", "walk"])
def test_a_single_row_is_left_alone_and_can_be_saved(clean):
    audit_labels(clean.take(slice(1))).save("audit")
    assert Audit.load("audit").n_flagged == 0


def test_a_shift_is_undone_across_pieces_by_a_model_of_a_small_sample(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_ROWS", 200)
    monkeypatch.setattr(batches, "LONGEST_PIECE", 20)
    audit = audit_labels(replace(WALK, actions=np.roll(WALK.actions, 2)), shift=2)
    assert (audit.relabelled.actions == WALK.actions)[WALK.steps < 28].all()


class ChangesNothing(Detector):
    def find(self, episode):
        yield Hypothesis("same", "nothing is wrong", fix=episode.actions.copy())


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_fix_that_changes_no_label_is_harmless():
    assert audit_labels(WALK.take(slice(9)), detectors=[ChangesNothing]).n_flagged == 0


def test_unsigned_angles_are_audited_like_floats():
    states = np.rint(ARM.observations) % 360
    turning = replace(ARM, observations=states, actions=ARM.actions % 360)
    unsigned = replace(turning, observations=states.astype(np.uint16))
    assert audit_labels(unsigned).channels.equals(audit_labels(turning).channels)


def test_the_page_shows_the_effects_of_actions_on_unsigned_states():
    clean = walk(2, 10)
    states = np.rint(10 * clean.observations + 100)
    plain, unsigned = (
        choose_contents(audit_labels(replace(clean, observations=own, final_observations={})))[0]
        for own in (states, states.astype(np.uint16))
    )
    assert unsigned["states"] == plain["states"]


def test_the_page_knows_that_an_unlisted_fault_is_only_offered(monkeypatch):
    monkeypatch.setattr(overview, "MOST_FAULTS", 0)
    audit = audit_labels(replace(ARM, actions=ARM.actions + np.float32([30, 0, 0])))
    assert audit.reliability != "poor" and not audit.faults["applied"].any()
    clips = choose_contents(audit)[0]["clips"]
    assert {own for clip in clips for own in clip["fixes"]["offered"]} == set(audit.faults["id"])
