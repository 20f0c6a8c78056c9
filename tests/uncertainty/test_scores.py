import math

import numpy as np
import pytest
import torch
from scipy import spatial, stats

from usn.uncertainty import NUQ, bald, dropout_variance, entropy, max_prob

PASSES = np.random.default_rng(0).dirichlet([1, 1, 1], size=(2, 6))  # (T, B, K)


def test_entropy_and_max_prob():
    rows = np.vstack([PASSES[0], [1, 0, 0]])
    np.testing.assert_allclose(entropy(torch.tensor(rows)), stats.entropy(rows, base=3, axis=1))
    assert max_prob(torch.tensor([[0.2, 0.7, 0.1]])).item() == pytest.approx(0.3)


def test_bald_of_two_passes_is_their_jensen_shannon_divergence():
    divergence = spatial.distance.jensenshannon(*PASSES, base=3, axis=1) ** 2
    np.testing.assert_allclose(bald(torch.tensor(PASSES)), divergence)


def test_dropout_variance():
    np.testing.assert_allclose(dropout_variance(torch.tensor(PASSES)), PASSES.var(0).mean(1))


def test_nuq_on_three_points_worked_from_its_formula():
    nuq = NUQ(torch.tensor([[0.0], [1], [2]]), torch.tensor([0, 0, 1]), 2, bandwidth=1)
    aleatoric, epistemic = nuq(torch.tensor([[0.0], [100]]))
    weight = 1 + math.exp(-0.5) + math.exp(-2) + 1
    near, far = (1 + math.exp(-0.5) + 2 / 3) / weight, 2 / 3
    assert aleatoric.tolist() == pytest.approx([1 - near, 1 - far])
    variances = np.array([near * (1 - near) / weight, far * (1 - far)])
    np.testing.assert_allclose(epistemic, 2 * np.sqrt(2 / np.pi * variances))


def test_nuq_tells_mixed_labels_from_unfamiliar_places():
    generator = torch.Generator().manual_seed(0)
    centres = torch.tensor([[-8.0, 0], [0, 0], [8, 0]])
    points = centres.repeat_interleave(200, 0) + torch.randn(600, 2, generator=generator)
    labels = torch.cat([torch.zeros(200), torch.arange(200) % 2, torch.ones(200)])
    aleatoric, epistemic = NUQ(points, labels, 2)(torch.tensor([[-8.0, 0], [0, 0], [0, 50]]))
    assert aleatoric[0] < 0.15 and aleatoric[1] > 0.3
    assert epistemic[2] > 1.5 * epistemic[1]
