from math import log

import pytest
import torch
from torch.nn import functional

import usn
from usn.objectives import GCE, USN, CrossEntropy
from usn.objectives.negative import one_versus_all, pairwise_comparison
from usn.objectives.usn import complementary_actions, largest_share


def random_batch(*shape, n_actions=4, seed=0):
    generator = torch.Generator().manual_seed(seed)
    logits = 2 * torch.randn(*shape, n_actions, generator=generator)
    return logits, torch.randint(n_actions, shape, generator=generator)


def test_usn_matches_a_case_worked_on_paper():
    # Row 0: p = (.5, .25, .25), label 0, predicted rightly with confidence .5: its gap is .5.
    # Row 1: p = (.1, .2, .7), label 1, predicted wrongly with confidence .7: its gap is .7.
    # Row 2: p = (.1, .8, .1), label 1, predicted rightly with confidence .8: its gap is .2.
    # Each is alone in its bin, so ECE = 1.4 / 3 and Max_CE = .7. With tau_u = ECE, floor(1.6) = 1
    # row is selected: row 1, whose loss is largest. A draw of 0 rejects action 2 there.
    # With alpha = .7, t = .3 (0, 0, 1) + .7 / 3 = (7, 7, 16) / 30.
    p = torch.tensor([[0.5, 0.25, 0.25], [0.1, 0.2, 0.7], [0.1, 0.8, 0.1]], dtype=torch.double)
    logits, actions = p.log().requires_grad_(), torch.tensor([0, 1, 1])
    objective = USN(threshold="ece", smoothing="max_ce", negative_weight=2.0, q=0.5)

    loss = objective(logits, actions, draws=torch.zeros(3))
    loss.total.backward()

    positive = 2 * (3 - 0.5**0.5 - 0.2**0.5 - 0.8**0.5) / 3
    negative = -(7 * log(0.9) + 7 * log(0.8) + 16 * log(0.3)) / 30 / 3
    expected = {
        "positive": positive,
        "negative": negative,
        "tau_u": 1.4 / 3,
        "selected_share": 1 / 3,
    }
    assert {name: term.item() for name, term in loss.terms.items()} == pytest.approx(expected)
    assert loss.total.item() == pytest.approx(positive + 2 * negative)

    # GCE's gradient is p_a^q (p - onehot(a)). The negative loss's is w - p sum(w), where
    # w_k = t_k p_k / (1 - p_k) = (7/9, 7/4, 112/3) / 30.
    gradient = torch.tensor([[-0.5, 0.25, 0.25], [0.1, -0.8, 0.7], [0.1, -0.2, 0.1]]).double()
    gradient *= torch.tensor([[0.5], [0.2], [0.8]]).sqrt()
    w = torch.tensor([7 / 9, 7 / 4, 112 / 3]) / 30
    gradient[1] += 2 * (w - p[1] * w.sum())
    torch.testing.assert_close(logits.grad, gradient / 3, atol=1e-6, rtol=0)


@pytest.mark.parametrize(("reject", "sign"), [("complementary", -1), ("recorded", 1)])
def test_the_printed_negative_step_strengthens_the_suspect_label(reject, sign):
    logits = torch.tensor([[2.0, 0, 0, 0]] * 3, requires_grad=True)
    objective = USN(reject=reject, threshold=float(reject == "recorded"), smoothing=0.0)
    every_complement = torch.tensor([0.0, 0.4, 0.8])
    objective(logits, torch.ones(3, dtype=int), draws=every_complement).terms["negative"].backward()
    assert logits.grad[:, 1].sum().sign() == sign


@pytest.mark.parametrize("smoothing", [0.0, 0.2])
def test_cross_entropy_equals_torchs(smoothing):
    logits, actions = random_batch(50)
    expected = functional.cross_entropy(logits, actions, label_smoothing=smoothing)
    torch.testing.assert_close(CrossEntropy(smoothing=smoothing)(logits, actions).total, expected)


def test_gce_runs_from_cross_entropy_to_absolute_error():
    logits, actions = random_batch(50)
    logits = logits.double()
    near_zero, one = GCE(q=1e-7)(logits, actions).total, GCE(q=1)(logits, actions).total
    assert near_zero.item() == pytest.approx(functional.cross_entropy(logits, actions).item(), 1e-5)
    torch.testing.assert_close(one, 1 + functional.nll_loss(logits.softmax(-1), actions))


@pytest.mark.parametrize(("positive", "same"), [("gce", GCE()), ("ce", CrossEntropy())])
def test_usn_without_its_negative_loss_is_its_positive_one(positive, same):
    batch = random_batch(50)
    torch.testing.assert_close(
        USN(positive=positive, negative_weight=0)(*batch).total, same(*batch).total
    )


def test_the_complementary_losses_satisfy_the_identity_behind_equation_18():
    g, k, y = random_batch(1, n_actions=5)[0].T, 5, 2
    others = [c for c in range(k) if c != y]
    ordinary_pc = sum((g[c] - g[y]).sigmoid() for c in others)
    ordinary_ova = (-g[y]).sigmoid() + sum(g[c].sigmoid() for c in others) / (k - 1)
    for loss, m1, m2, ordinary in [
        (pairwise_comparison, k * (k - 1) / 2, k - 1, ordinary_pc),
        (one_versus_all, k, 2, ordinary_ova),
    ]:
        torch.testing.assert_close(
            sum(loss(g, torch.tensor([c])) for c in others) - m1 + m2, ordinary
        )


@pytest.mark.parametrize("negative", ["soft_nll", "pc", "ova"])
@pytest.mark.parametrize("threshold", ["ece", "ace", "tace", "sce", "rmsce", "max_ce", 0.4])
def test_leading_axes_are_independent_batches(negative, threshold):
    logits, actions = random_batch(2, 3, 40)
    objective, draws = USN(negative=negative, threshold=threshold), torch.rand(2, 3, 40)
    alone = objective(logits[1, 2], actions[1, 2], draws=draws[1, 2]).total
    torch.testing.assert_close(objective(logits, actions, draws=draws).total[1, 2], alone)


@pytest.mark.parametrize(
    ("share", "count"), [(0.0, 0), (0.19, 1), (0.7, 7), (1 - 0.1, 9), (1.0, 10)]
)
def test_selection_takes_the_floor_of_the_largest_losses(share, count):
    losses = torch.tensor([3.0, 9, 1, 7, 5, 0, 8, 2, 6, 4])
    assert largest_share(losses, torch.tensor(share)).tolist() == (losses >= 10 - count).tolist()


def test_complementary_actions_are_uniform_over_the_other_actions():
    torch.manual_seed(0)
    shares = complementary_actions(torch.full((30_000,), 2), 4, None).bincount() / 30_000
    assert shares.tolist() == pytest.approx([1 / 3, 1 / 3, 0, 1 / 3], abs=0.01)


def test_saturated_logits_give_a_finite_loss_and_gradient():
    logits = torch.tensor([[200.0, -200, 0], [-200, 200, 0]], requires_grad=True)
    loss = USN(threshold=0.0)(logits, torch.tensor([1, 1])).total
    loss.backward()
    assert loss.ndim == 0 and loss.isfinite() and logits.grad.isfinite().all()


@pytest.mark.parametrize(
    ("actions", "message"),
    [([0, 1], r"\(3, 4\) and \(2,\)"), ([0, 1, 4], "0 to 3"), ([0.0, 1.0, 2.0], "integers")],
)
def test_labels_that_do_not_fit_are_refused(actions, message):
    with pytest.raises(usn.UsnError, match=message):
        USN()(torch.zeros(3, 4), torch.tensor(actions))
