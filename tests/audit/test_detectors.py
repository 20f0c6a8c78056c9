"""Detectors and the decision on made-up evidence, with no model trained."""

from dataclasses import replace

import numpy as np
import pytest

from usn import UsnError
from usn.audit import Detector, Episode, Hypothesis, deciding
from usn.audit.detectors import build_detectors
from usn.audit.episode import FRAGILE, PHYSICS
from usn.audit.faults import apply_fixes
from usn.audit.models.categorical.evidence import LabelEvidence
from usn.audit.models.continuous.channels import Channels
from usn.audit.models.continuous.evidence import OUT_OF_RANGE, ChannelEvidence
from usn.audit.thresholds import Thresholds

STEPS = np.arange(120)
TRUTH = np.sin(STEPS[:, None] / [7, 11, 5] + [0, 1, 2]) + np.array([0, 1, -2])
YES = np.ones(3, bool)
CHANNELS = Channels(TRUTH.mean(0), TRUTH.std(0), TRUTH.min(0), TRUTH.max(0), YES, YES, YES)
LABELS = STEPS // 3 % 3


def of_channels(actions, guess=TRUTH, channels=CHANNELS, **more):
    is_moving = np.gradient(guess, axis=0) != 0
    weights = np.full(actions.shape, 30.0)
    evidence = ChannelEvidence(actions, guess, weights, guess, is_moving, STEPS < 0, channels)
    return Episode(actions, guess, replace(evidence, **more), ["a", "b", "c"])


def of_labels(labels, **found):
    known = {"guess": LABELS, "in_sample": LABELS, "doubts": 0.9999 * (labels != LABELS)}
    sure = 0.001 + 0.997 * np.eye(3)[LABELS]
    evidence = replace(LabelEvidence.none(labels, 3), probabilities=sure, **known | found)
    return Episode(labels, labels, evidence, ["a", "b", "c"])


def faults_of(episode, own=()):
    detectors = build_detectors(own)
    thresholds = Thresholds(0.01, len(detectors), episode.actions[0].size, [])
    return deciding.decide(episode, deciding.propose(episode, detectors), detectors, thresholds)[0]


def with_rows(rows, values, clean=TRUTH):
    actions = clean.copy()
    actions[rows] = values
    return actions


@pytest.mark.parametrize(
    ("kind", "size", "actions"),
    [
        ("offset", 0.4, np.add(TRUTH, [0, 0.4, 0])),
        ("gain", 1.5, TRUTH * [1.5, 1, 1]),
        ("sign", -1, TRUTH * [1, -1, 1]),
        ("swapped", 2, TRUTH[:, ::-1]),
        ("lag", 3, TRUTH[(STEPS - 3).clip(0)]),
        ("stuck", 20, with_rows(slice(40, 60), TRUTH[39])),
        ("scattered", 3, with_rows([10, 50, 90], 3)),
    ],
)
def test_a_fault_of_channels_is_named_sized_and_undone(kind, size, actions):
    (fault,) = faults_of(of_channels(actions))
    assert (fault.kind, fault.size) == (kind, pytest.approx(size, abs=0.01))
    np.testing.assert_allclose(apply_fixes(actions, [fault]), TRUTH, atol=0.01)


@pytest.mark.parametrize(
    ("kind", "labels", "found"),
    [
        ("scattered", with_rows([30], 2, LABELS), {}),
        ("stuck", with_rows(slice(30, 60), 1, LABELS), {"is_stuck": (STEPS >= 30) & (STEPS < 60)}),
        ("swapped", 2 - LABELS, {"renamed": LABELS}),
        ("lag", np.roll(LABELS, 2), {"lags": np.full(120, 2), "aligned": LABELS}),
    ],
)
def test_a_fault_of_labels_is_named_and_undone(kind, labels, found):
    (fault,) = faults_of(of_labels(labels, **found))
    assert fault.kind == kind and (apply_fixes(labels, [fault]) == LABELS).all()


def test_sound_episodes_and_slight_errors_have_no_fault():
    assert not faults_of(of_labels(LABELS)) and not faults_of(of_channels(TRUTH))
    assert not faults_of(of_channels(np.add(TRUTH, [0.1, 0, 0])))


@pytest.mark.parametrize(
    ("episode", "objection"),
    [
        (of_channels(TRUTH, guess=np.minimum(TRUTH, [0.1, 9, 9])), PHYSICS),
        (of_channels(np.add(TRUTH, [1, 0, 0]), other_guesses=lambda: [TRUTH + 1]), FRAGILE),
        (of_channels(np.add(TRUTH, [1, 0, 0]), channels=replace(CHANNELS, is_known=~YES)), FRAGILE),
        (
            of_channels(with_rows(5, 1.4) * [2, 1, 1], channels=replace(CHANNELS, is_sure=~YES)),
            OUT_OF_RANGE,
        ),
        (of_labels(2 - LABELS, renamed=LABELS, in_sample=2 - LABELS), FRAGILE),
        (of_labels(2 - LABELS, renamed=LABELS, surprises=np.full(120, 4)), PHYSICS),
    ],
)
def test_a_fix_that_is_not_safe_is_only_offered(episode, objection):
    faults = faults_of(episode)
    assert faults[0].objection == objection and not any(fault.is_applied for fault in faults)


@pytest.mark.parametrize(
    "answer", ["late", Hypothesis("x", "", (5, 500)), Hypothesis("x", "", fix=TRUTH)]
)
def test_a_detectors_bad_answer_is_refused_by_its_name(answer):
    class Careless(Detector):
        def find(self, episode):
            yield answer

    with pytest.raises(UsnError, match=r"Careless\.find must yield"):
        faults_of(of_labels(LABELS), [Careless])
