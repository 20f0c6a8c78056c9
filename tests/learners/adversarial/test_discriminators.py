import math

import numpy as np
import pytest
import torch

from usn.config.adversarial import DiscriminatorSettings
from usn.learners.adversarial.discriminators import DISCRIMINATORS
from usn.learners.adversarial.pairs import PairSource

N_ROWS = 12


class Lookup(torch.nn.Module):
    """A score of its own for each state, so that gradients show how each row was used."""

    def __init__(self, scores):
        super().__init__()
        self.scores = torch.nn.Parameter(torch.tensor([*scores, 0.0]))

    def forward(self, states, actions):
        return self.scores[states[:, 0].sinh().round().long()]


def source(rows):
    """Each state is its row's number. The last one belongs to the agent."""
    states = np.arange(N_ROWS + 1, dtype=np.float32)[:, None]
    return PairSource(states, np.zeros(N_ROWS + 1, int), np.array(rows), 2, torch.asinh, "cpu")


def discriminator(loss):
    torch.manual_seed(0)
    settings = DiscriminatorSettings(loss=loss, batch_size=600)
    return DISCRIMINATORS[loss](settings, source(range(N_ROWS)), seed=0)


def step(model, progress=0.5):
    loss = model.loss(source([N_ROWS]).sample(600), progress)
    loss.total.backward()
    return loss


def rows_where(mask):
    return set(np.flatnonzero(mask[:N_ROWS]).tolist())


def test_rils_pseudo_labels_carry_a_gradient():
    model = discriminator("ril")
    model.scorer = Lookup([-1.0] * 2 + [1.0] * 10)
    assert step(model).terms["pseudo_negatives"] == 2
    # Every row is also a positive, so only the pseudo-label term can push one down.
    assert rows_where(model.scorer.scores.grad > 0) == {0, 1}


def test_ril_cos_networks_label_for_each_other():
    model = discriminator("ril_co")
    own, partners = sorted(model.own_half.rows), sorted(model.partners_half.rows)
    assert sorted(own + partners) == list(range(N_ROWS))

    def doubting(rows):
        return Lookup([-1.0 if row in rows else 1.0 for row in range(N_ROWS)])

    # Each doubts two rows of its own half, and two others of the half that it does not label.
    model.scorer = doubting(own[:2] + partners[4:])
    model.partner = doubting(partners[:2] + own[4:])
    step(model)
    assert rows_where(model.scorer.scores.grad > 0) == set(partners[:2])
    assert rows_where(model.partner.scores.grad > 0) == set(own[:2])
    assert rows_where(model.scorer.scores.grad < 0) == set(own)
    assert rows_where(model.partner.scores.grad < 0) == set(partners)


@pytest.mark.parametrize(("progress", "first_kept"), [(0.05, 0), (0.1, 6), (1, 2)])
def test_sail_hard_learns_from_its_best_demonstrations_and_admits_more(progress, first_kept):
    model = discriminator("sail_hard")
    model.scorer = Lookup(np.linspace(-0.5, 0.5, N_ROWS).tolist())
    step(model, progress)
    assert rows_where(model.scorer.scores.grad < 0) == set(range(first_kept, N_ROWS))


@pytest.mark.parametrize(
    ("loss", "reward"), [("logistic", math.log(4)), ("ril", 0.789072), ("sail_soft", 3.75)]
)
def test_each_methods_own_reward(loss, reward):
    found = discriminator(loss).own_reward(torch.tensor(math.log(3)))
    assert found.item() == pytest.approx(reward, abs=1e-5)
