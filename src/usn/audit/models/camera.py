"""How a camera's motion goes with the joints': at what delay, and how well.

A ridge regression predicts the joints' speeds from the cells' motion, and the two are compared in
the few directions that it predicts best, as in canonical correlation. Both are band-passed first,
since smooth motion matches at many delays.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, linalg, ndimage, stats

from usn.audit.sampling import evenly

LONGEST_DELAY = 3.0  # In seconds.
SLOW = 9  # In frames. What changes more slowly is taken out.
PENALTY, DIRECTIONS, FOLDS, ROUNDS = 0.1, 8, 5, 2
SEARCHED_FRAMES, CHANCE_PAIRS = 6000, 40


class Take(NamedTuple):
    """One episode's (F, 144) motion, and its joints' (R, S) speeds at the same rate."""

    motion: np.ndarray
    speeds: np.ndarray


@dataclass(frozen=True)
class Match:
    """At the best delay, in frames, where late is positive.

    Attributes:
        correlation: between what the video predicts and what the joints did.
        by_delay: (2, delays) each half of the episode's sum of products, from `earliest` on.
        energy: the joints' mean square, which is about 1 in a usual episode.
    """

    delay: float
    correlation: float
    by_delay: np.ndarray
    earliest: int
    energy: float

    def is_borne_out_against(self, other: float) -> bool:
        """Whether both halves of the episode prefer its delay to another."""
        places = np.rint([self.delay - self.earliest, other - self.earliest]).astype(int)
        own, theirs = self.by_delay.take(places, axis=1, mode="clip").T
        return bool((own > theirs).all())


class CameraModel:
    """Fitted on a sample of takes, whose own matches are out of fold.

    Attributes:
        matches: the sample's.
        delay, correlation: their usual ones.
        can_judge: whether that correlation stands well clear of chance.
        chance: the usual correlation of a video with another episode's joints.
    """

    def __init__(self, sample: Sequence[Take], fps: float) -> None:
        self._reach = round(LONGEST_DELAY * fps)
        self._scales = [
            np.mean([np.abs(own).mean(axis=0) for own in part], axis=0) + 1e-9
            for part in zip(*sample, strict=True)
        ]
        pairs = list(map(self._prepared, sample))
        grams = [np.array([own.T @ own for own in part]) for part in zip(*pairs, strict=True)]
        delays = np.full(len(pairs), _shared_delay(pairs, grams[0].sum(axis=0), self._reach))
        is_sound, folds = np.ones(len(pairs), bool), np.arange(len(pairs)) % FOLDS
        for _ in range(ROUNDS):
            products = [_product(*pair, delay) for pair, delay in zip(pairs, delays, strict=True)]
            is_learned = (is_sound & (folds != np.arange(FOLDS)[:, None])).astype(np.float32)
            sums = (np.tensordot(is_learned, own, 1) for own in (*grams, np.array(products)))
            self._members = [_fit(*own) for own in zip(*sums, strict=True)]
            self.matches = [self._match(*own, at % FOLDS) for at, own in enumerate(pairs)]
            delays = np.rint([own.delay for own in self.matches]).astype(int)
            correlations = np.array([own.correlation for own in self.matches])
            self.correlation = float(np.median(correlations))
            is_sound = correlations >= min(self.correlation, self.correlation / 2)
        strangers = evenly(np.array([*permutations(range(len(pairs)), 2)]), CHANCE_PAIRS)
        chances = [
            self._match(pairs[a][0], pairs[b][1], a % FOLDS).correlation for a, b in strangers
        ]
        self.chance, spread = float(np.median(chances)), stats.iqr(chances, scale="normal")
        self.can_judge = bool(self.correlation - self.chance > max(5 * spread, self.chance))
        self._energy = float(np.median([own.energy for own in self.matches]))
        found = np.array([own.delay for own in self.matches])[is_sound]
        is_near = np.abs(found - found[:, None]) < 1
        self.delay = float(np.median(found[is_near[is_near.sum(axis=1).argmax()]]))

    def match(self, take: Take) -> Match:
        return self._match(*self._prepared(take), 0)

    def moves_enough(self, match: Match) -> bool:
        return 4 * match.energy > self._energy

    def _prepared(self, take: Take) -> tuple[np.ndarray, np.ndarray]:
        motion, speeds = (own / scale for own, scale in zip(take, self._scales, strict=True))
        overall = np.linalg.norm(speeds, axis=1, keepdims=True) / speeds.shape[1] ** 0.5
        speeds = np.hstack([speeds, np.abs(speeds), overall])
        return _band(np.arcsinh(motion)), _band(np.arcsinh(speeds))

    def _match(self, motion: np.ndarray, speeds: np.ndarray, fold: int) -> Match:
        seen, done = motion @ self._members[fold][0], speeds @ self._members[fold][1]
        reach = max(min(self._reach, min(len(seen), len(done)) // 2), 1) + 1
        delays = np.arange(-reach, reach + 1)
        size = fft.next_fast_len(max(len(seen), len(done)) + reach)
        is_odd = np.arange(len(done)) // (2 * SLOW) % 2 > 0
        halves = fft.rfft(done * np.array([is_odd, ~is_odd])[:, :, None], size, axis=1)
        spectra = (fft.rfft(seen, size, axis=0) * halves.conj()).sum(axis=2)
        by_delay = fft.irfft(spectra, size)[:, delays]
        totals = by_delay.sum(axis=0)
        best = 1 + int(totals[1:-1].argmax())
        before, peak, after = totals[best - 1 : best + 2]
        # The top of the parabola through those three.
        between = (after - before) / (2 * (2 * peak - before - after) + 1e-30)
        delay = delays[best] + np.clip(between, -1 / 2, 1 / 2)
        norms = np.prod([np.linalg.norm(own) for own in _overlap(seen, done, delays[best])])
        return Match(delay, peak / (norms + 1e-30), by_delay, delays[0], float(np.mean(done**2)))


def _band(values: np.ndarray) -> np.ndarray:
    """Its smoothing takes out the flicker of a key frame in every two."""
    slow = np.convolve(np.ones(SLOW), np.ones(SLOW)) / SLOW**2
    kernel = np.convolve([1 / 4, 1 / 2, 1 / 4], np.eye(len(slow))[SLOW - 1] - slow)
    return ndimage.correlate1d(values.astype(np.float32), kernel, axis=0, mode="nearest")


def _overlap(motion: np.ndarray, speeds: np.ndarray, delay: int) -> tuple[np.ndarray, np.ndarray]:
    motion, speeds = motion[max(delay, 0) :], speeds[max(-delay, 0) :]
    return motion[: len(speeds)], speeds[: len(motion)]


def _product(motion: np.ndarray, speeds: np.ndarray, delay: int) -> np.ndarray:
    motion, speeds = _overlap(motion, speeds, delay)
    return motion.T @ speeds


def _with_ridge(gram: np.ndarray, share: float) -> np.ndarray:
    return gram + (share * np.trace(gram) / len(gram) + 1e-9) * np.eye(len(gram))


def _fit(
    of_motion: np.ndarray, of_speeds: np.ndarray, products: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Weights that take the motion and the speeds to the same directions."""
    weights = np.linalg.solve(_with_ridge(of_motion, PENALTY), products)
    shares, directions = linalg.eigh(products.T @ weights, _with_ridge(of_speeds, PENALTY / 10))
    directions = (directions * np.sqrt(shares.clip(0)))[:, -DIRECTIONS:]
    return (weights @ directions).astype(np.float32), directions.astype(np.float32)


def _shared_delay(
    pairs: Sequence[tuple[np.ndarray, np.ndarray]], gram: np.ndarray, reach: int
) -> int:
    """The one at which the motion explains most of the speeds' main components."""
    parts = list(zip(*(_overlap(*pair, 0) for pair in pairs), strict=True))
    motion, speeds = (np.concatenate(own)[:SEARCHED_FRAMES] for own in parts)
    sizes, directions = np.linalg.eigh(speeds.T @ speeds)
    main = speeds @ (directions / np.sqrt(sizes.clip(0) + 1e-9))[:, -DIRECTIONS:]
    windows = sliding_window_view(np.pad(main, [(reach, reach), (0, 0)]), 2 * reach + 1, axis=0)
    products = motion.T @ windows.reshape(len(main), -1)
    explained = (products * np.linalg.solve(_with_ridge(gram, PENALTY), products)).sum(axis=0)
    return reach - int(explained.reshape(-1, 2 * reach + 1).sum(axis=0).argmax())
