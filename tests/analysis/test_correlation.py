import numpy as np
import pandas as pd
import pytest

from tests.learners.adversarial.test_online_training import QUIZ, method
from tests.toy import small_method, toy_demonstrations
from usn.analysis.correlation.coefficients import correlate
from usn.analysis.correlation.detection import detect_wrong_labels
from usn.analysis.correlation.trends import Trends
from usn.config.study import CorrelationSettings
from usn.noise.kinds.state_dependent import NoiseSettings
from usn.noise.recordings import build_noises

DATA = toy_demonstrations()
SETTINGS = CorrelationSettings(rates=[0, 0.3, 0.6], seeds=2, rows=400, detection_rates=[0.3])
LABEL_FREE = {"entropy", "max_prob", "mc_dropout", "bald", "nuq_aleatoric", "nuq_epistemic"}


def test_coefficients_are_taken_within_each_seed():
    rows = [
        {
            "task": "t",
            "model": "m",
            "axis": "a",
            "level": level,
            "seed": seed,
            "loss": loss - 100 * seed,
        }
        for seed in (0, 1)
        for level, loss in enumerate([0, 1, 5])
    ]
    found = correlate(pd.DataFrame(rows)).iloc[0]
    assert (found["pearson"], found["spearman"]) == pytest.approx((5 / np.sqrt(2 * 14), 1))


def test_the_interval_of_a_coefficient_stays_between_minus_one_and_one():
    rows = [
        {"task": "t", "model": "m", "axis": "a", "level": level, "seed": seed, "loss": loss}
        for seed, losses in enumerate([[0, 1, 5], [0, 1, 2], [5, 1, 0]])
        for level, loss in enumerate(losses)
    ]
    found = correlate(pd.DataFrame(rows)).iloc[0]
    assert (found["pearson_low"], found["pearson_high"]) == (-1, 1)


def test_label_free_measures_stand_still_unless_the_action_is_an_input():
    trends = Trends(DATA, SETTINGS, build_noises(["symmetric"], NoiseSettings()), QUIZ)
    measured = trends.measure("gail", method("gail", steps=1024), "cpu").assign(task="toy")
    found = correlate(measured).query("against == 'level'").set_index(["model", "measure"])
    still = found[found["moves"] == 0].index
    assert set(still) == {("gail actor", measure) for measure in LABEL_FREE}
    assert found.loc[("gail actor", "loss"), "pearson"] > 0.95


def test_the_loss_finds_wrong_labels_and_usn_selects_more_than_its_share_of_them():
    aurocs, selection = detect_wrong_labels(
        DATA,
        SETTINGS,
        build_noises(["symmetric"], NoiseSettings()),
        small_method("bc_usn", objective={"threshold": 0.8}),
    )
    assert (aurocs["loss"] > 0.95).all()
    np.testing.assert_allclose(aurocs["entropy"], 0.5, atol=0.12)
    last = selection[selection["update"] == 150]
    np.testing.assert_allclose(last["wrong_share"], 0.3, atol=0.06)
    assert len(last) == 2 and (last["wrong_among_selected"] > 0.9).all()
