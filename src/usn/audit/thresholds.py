"""From one false-alarm rate to the evidence that each kind of fault needs.

Under a right model, a sound episode shows a likelihood ratio of R with a probability of at most
1 / R. So the rate is the prior odds of a fault, shared among the tests. Two things correct that:
a model's errors come in runs, which inflates a ratio; and a kind that many other episodes have is
less surprising in one more, so long as false alarms stay that share of those found.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from usn.audit.episode import Episode, Hypothesis

FALSE_ALARM_RATE = 0.01
# An error that fills this share of a channel's blocks is its habit, as a gripper's is to stall.
RAREST = 0.03


class Thresholds:
    """For one recording.

    Args:
        rate: the share of sound episodes that may have a fault reported.
        width: the action's channels, each of which is tested; 1 for labels.
        residuals: (n, channels) for each of some episodes: the model's errors out of fold, in
            spreads, with NaN where it is not sound. A model that is calibrated on runs gives none.
    """

    def __init__(
        self, rate: float, n_detectors: int, width: int, residuals: Sequence[np.ndarray]
    ) -> None:
        self._prior = rate / n_detectors / width
        self._lengths, self._inflations = _inflations(residuals)
        self._found = Counter[str]()

    def learn(self, proposed: Sequence[tuple[Episode, Sequence[Hypothesis]]]) -> None:
        """How many of a sample's episodes have each kind, by Benjamini and Hochberg's procedure."""
        by_kind = defaultdict(list)
        for episode, hypotheses in proposed:
            tested = [own for own in hypotheses if np.isfinite(own.log_ratio)]
            # A lag also makes a poorer case for other kinds, which must not count.
            if best := max(tested, key=lambda own: own.log_ratio, default=None):
                by_kind[best.kind].append(self._deflated(best, episode.actions))
        for kind, ratios in by_kind.items():
            counts = np.arange(len(ratios))
            stands = np.sort(ratios)[::-1] + self._log_prior(counts) > 0
            self._found[kind] = counts[stands].max(initial=0)

    def log_odds(self, hypothesis: Hypothesis, actions: np.ndarray) -> float:
        """That the fault is real. Above 0, it is reported."""
        log_prior = float(self._log_prior(self._found[hypothesis.kind]))
        return self._deflated(hypothesis, actions) + log_prior

    def _log_prior(self, n_others: np.ndarray | int) -> np.ndarray:
        return np.log(np.minimum(self._prior * (1 + n_others), 1))

    def _deflated(self, hypothesis: Hypothesis, actions: np.ndarray) -> float:
        if hypothesis.fix is None or not len(self._lengths) or hypothesis.log_ratio <= 0:
            return hypothesis.log_ratio
        counts = (hypothesis.fix != actions).sum(axis=0)
        inflations = [
            # Past the longest block, no more rows are taken to be new.
            np.interp(count, self._lengths, own) * max(count / self._lengths[-1], 1)
            for count, own in zip(counts.tolist(), self._inflations.T, strict=True)
            if count
        ]
        return hypothesis.log_ratio / float(np.mean(inflations or [1]))


def _inflations(residuals: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """(L,) lengths, and (L, channels) how many rows of a block that long count as one.

    What an offset gains on a block of independent errors, in nats, has an exponential tail. The
    measure is how far that tail must be stretched to cover the gains on these blocks.
    """
    if not residuals:
        return np.empty(0), np.empty(0)
    usual, width = np.median([len(own) for own in residuals]), residuals[0].shape[1]
    lengths, inflations = np.unique(np.geomspace(1, usual, 6).round().astype(int)), []
    for length in lengths:
        blocks = np.concatenate(
            [own[: len(own) // length * length].reshape(-1, length, width) for own in residuals]
        )
        gains = (np.abs(blocks) - np.abs(blocks - np.median(blocks, 1, keepdims=True))).sum(axis=1)
        inflations.append([_stretch(own[np.isfinite(own)]) for own in gains.T])
    return lengths, np.array(inflations)


def _stretch(gains: np.ndarray) -> float:
    """The rarest gains may be faults, so they do not count."""
    tails = np.geomspace(max(RAREST, 1 / (len(gains) + 2)), 1 / 2, 5)
    return max(1, *np.quantile(gains, 1 - tails) / -np.log(tails)) if len(gains) else 1
