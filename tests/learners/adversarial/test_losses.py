"""Each formula against values worked out with `math`."""

import math

import pytest
import torch

from usn.learners.adversarial import losses
from usn.learners.adversarial.rewards import shape_rewards

# Scores whose sigmoids are 3/4, 1/2 and 1/4.
HIGH, EVEN, LOW = math.log(3), 0.0, -math.log(3)
# l(HIGH) = 1/2 * ln(4/3) / (ln(4/3) + ln 4) + 1/2 * 1/4
SURE = 0.5 * math.log(4 / 3) / math.log(16 / 3) + 0.125


def scores(*values):
    return torch.tensor(values, dtype=torch.float64)


def test_gails_loss_is_binary_cross_entropy():
    expected = (math.log(4 / 3) + math.log(2)) / 2 + math.log(4)
    assert losses.logistic_loss(scores(HIGH, EVEN), scores(HIGH)) == pytest.approx(expected)


def test_the_active_passive_loss_is_symmetric():
    found = losses.active_passive(scores(HIGH, EVEN, LOW, 500, -500))
    assert found.tolist() == pytest.approx([SURE, 0.5, 1 - SURE, 0, 1])


def test_ril_shares_the_negative_term_between_the_agent_and_the_pseudo_labels():
    found = losses.ril_loss(scores(HIGH), scores(EVEN), pseudo=scores(LOW, LOW))
    assert found == pytest.approx(SURE + 0.5 * 0.5 + 0.5 * SURE)


def test_ril_gives_the_agent_the_whole_term_when_there_is_one_pseudo_label():
    assert losses.ril_loss(scores(HIGH), scores(EVEN), scores(LOW)) == pytest.approx(SURE + 0.5)


def test_pseudo_negatives_are_the_lowest_scores_below_zero():
    pool = scores(0.5, -1, -3, 0, -2)
    assert losses.pseudo_negatives(pool, most=2).tolist() == [2, 4]
    assert losses.pseudo_negatives(pool, most=9).tolist() == [2, 4, 1]


@pytest.mark.parametrize(
    ("progress", "threshold"), [(0.05, -math.inf), (0.1, 3), (0.6, 3 - 2 / 8), (1, 3 - 2 * 0.729)]
)
def test_sails_threshold_falls_from_the_median_after_a_warm_up(progress, threshold):
    assert losses.sail_threshold(scores(1, 2, 4, 5), progress) == pytest.approx(threshold)


@pytest.mark.parametrize(("soft", "expected"), [(False, [1, 1, 0]), (True, [0.75, 0.5, 0.25])])
def test_sail_weighs_by_reward_and_its_weights_have_no_gradient(soft, expected):
    rewards = (2 + scores(HIGH, EVEN, LOW)).requires_grad_()
    weights = losses.sail_weights(rewards, torch.tensor(2.0), soft)
    assert weights.tolist() == pytest.approx(expected)
    assert not weights.requires_grad
    assert losses.sail_weights(rewards, torch.tensor(-math.inf), soft).tolist() == [1, 1, 1]


def test_sails_loss_does_not_renormalise_its_weights():
    demonstrated, agent = losses.sail_reward(scores(HIGH, EVEN)), losses.sail_reward(scores(LOW))
    assert losses.sail_loss(demonstrated, agent, scores(1, 0)) == pytest.approx(1.25 - 3.75 / 2)


def test_the_gradient_penalty_measures_states_and_actions_together():
    weight = torch.tensor(3.0, requires_grad=True)
    rows = torch.rand(5, 1)
    penalty = losses.gradient_penalty(lambda s, a: (weight * s + 4 * a).squeeze(1), rows, rows)
    penalty.backward()
    assert (penalty.item(), weight.grad.item()) == pytest.approx(((5 - 1) ** 2, 2 * 4 * 3 / 5))


@pytest.mark.parametrize(("slope", "two_sided", "one_sided"), [(0, 1, 0), (3, 4, 4)])
def test_only_the_one_sided_penalty_lets_the_scores_be_flat(slope, two_sided, one_sided):
    def penalty(**options):
        return losses.gradient_penalty(lambda s: slope * s.squeeze(1), torch.ones(5, 1), **options)

    assert (penalty(), penalty(one_sided=True)) == (two_sided, one_sided)


@pytest.mark.parametrize(
    ("form", "expected"),
    [
        ("own", [3.75, 2.5, 1.25]),
        ("centred", [1, 0, -1]),
        ("negative", [math.log(0.75), math.log(0.5), math.log(0.25)]),
        ("logit", [HIGH, EVEN, LOW]),
        ("constant", [1, 1, 1]),
    ],
)
def test_each_form_of_the_reward(form, expected):
    found = shape_rewards(scores(HIGH, EVEN, LOW), losses.sail_reward, form)
    assert found.tolist() == pytest.approx(expected, abs=1e-6)
