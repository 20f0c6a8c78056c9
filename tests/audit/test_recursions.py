"""Viterbi's algorithm and forward-backward agree with trying every path."""

from itertools import pairwise, product

import numpy as np
import pytest

from usn.audit.episode import COST_OF_A_NUMBER
from usn.audit.models.categorical import viterbi
from usn.audit.models.categorical.chain import Chain
from usn.audit.sampling import NO_LABEL
from usn.audit.timeline import Timeline

RUNS = [slice(0, 3), slice(3, 8), slice(8, 9)]
TIMELINE = Timeline(np.isin(np.arange(9), [run.start for run in RUNS]))


@pytest.mark.parametrize("seed", range(5))
def test_viterbi_finds_the_best_path(seed, monkeypatch):
    lags, stream = np.array([-1, 0, 1]), np.random.default_rng(seed)
    monkeypatch.setattr(viterbi, "LAGS", lags)
    monkeypatch.setattr(viterbi, "N_LAGS", 3)
    fits, skips = stream.normal(0, 12, (9, 5)), stream.uniform(0, 2, 9)
    costs = viterbi.Costs(stream.uniform(0, 4, 3), (1.5, 2.5), 4.0)
    entering = [*costs.of_lags, 4.0, 4.0]

    def cost(row, old, new):
        if old == new:
            return 0
        if old >= 3:
            return entering[new] + COST_OF_A_NUMBER
        if new >= 3:
            return entering[new]
        drifts = {1: 1.5 + skips[np.clip(row + lags[old], 0, 8)], -1: 2.5}
        return min(entering[new] + viterbi.JUMP_COST, drifts.get(new - old, np.inf))

    def score(rows, path):
        staying = np.log1p(-np.exp(-COST_OF_A_NUMBER)) * sum(regime >= 3 for regime in path)
        changes = sum(cost(row, *pair) for row, pair in zip(rows[1:], pairwise(path), strict=True))
        return fits[rows, path].sum() + staying - entering[path[0]] - changes

    path, scores = viterbi.viterbi(fits.copy(), skips, TIMELINE, costs)
    for run, found in zip(RUNS, scores, strict=True):
        rows = np.arange(9)[run]
        best = max(product(range(5), repeat=len(rows)), key=lambda own: score(rows, list(own)))
        assert path[run].tolist() == list(best)
        assert found == pytest.approx(score(rows, list(best)))


@pytest.mark.parametrize("seed", range(5))
def test_forward_backward_gives_the_marginals_and_the_likelihood(seed):
    stream = np.random.default_rng(seed)
    wrong = stream.uniform(size=(3, 3)) * (1 - np.eye(3))
    chain = Chain(
        probabilities=stream.dirichlet(np.ones(3), 9),
        persistence=4.0,
        reliability=stream.uniform(0.6, 0.9, 3),
        staleness=0.2,
        mistakes=wrong / wrong.sum(axis=1, keepdims=True),
        shares=np.full(3, 1 / 3),
        slips=0,
        spread=0,
    )
    labels = stream.integers(3, size=9)
    labels[5] = NO_LABEL

    def joint(rows, actions):
        total = 1.0
        for at, (row, action) in enumerate(zip(rows, actions, strict=True)):
            prior = chain.probabilities[row] * (
                1 + 3 * (at > 0) * (np.arange(3) == actions[at - 1])
            )
            given = chain.confusion[action, labels[row]]
            if at and labels[row - 1] != NO_LABEL:
                given = 0.8 * given + 0.2 * (labels[row] == labels[row - 1])
            total *= prior[action] / prior.sum() * (1 if labels[row] == NO_LABEL else given)
        return total

    posterior = chain.posterior(labels, chain.mistakes[:, labels].T, TIMELINE)
    fits = chain.log_likelihoods(labels[:, None], TIMELINE)
    for run in RUNS:
        rows = np.arange(9)[run]
        paths = np.array(list(product(range(3), repeat=len(rows))))
        weights = np.array([joint(rows, path) for path in paths])
        marginals = [np.bincount(actions, weights) / weights.sum() for actions in paths.T]
        np.testing.assert_allclose(posterior[run], marginals, atol=1e-5)
        assert fits[run].sum() == pytest.approx(np.log(weights.sum()), abs=1e-4)
