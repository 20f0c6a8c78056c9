"""Actors and discriminators as classifiers, and every measure that the paper takes of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import get_args

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from usn.config.objectives import CalibrationKind
from usn.policies.policy import Policy
from usn.runtime.seeds import random_stream
from usn.spaces.frames import StateArray, map_states
from usn.uncertainty import NUQ, bald, calibration_error, dropout_variance, entropy, max_prob

DROPOUT = 0.1
DROPOUT_PASSES = 16


@dataclass(frozen=True, eq=False)
class Rows:
    """Some `rows` of (N, ...) states and (N,) labels."""

    states: StateArray
    actions: np.ndarray
    rows: np.ndarray


# Rows to their (n, d) values in the last hidden layer, and the (n,) classes that they claim.
Reader = Callable[[Rows], tuple[Tensor, Tensor]]


@dataclass(frozen=True, eq=False)
class Classifier:
    """A network cut before its last, linear layer. `nuq` holds some of its training rows."""

    read: Reader
    weight: Tensor
    bias: Tensor
    nuq: NUQ
    seed: int

    def row_scores(self, rows: Rows) -> dict[str, Tensor]:
        """Each row's loss and uncertainties."""
        return self._row_scores(*self.read(rows))

    def measures(self, rows: Rows) -> dict[str, float]:
        """The means of those, and the calibration errors, which only a set of rows has."""
        features, classes = self.read(rows)
        probabilities = self._logits(features).softmax(-1)
        errors = {
            k: calibration_error(probabilities, classes, k) for k in get_args(CalibrationKind)
        }
        means = {name: s.mean() for name, s in self._row_scores(features, classes).items()}
        return {name: float(value) for name, value in ({"loss": 0} | errors | means).items()}

    def _logits(self, features: Tensor) -> Tensor:
        return functional.linear(features, self.weight, self.bias)

    def _row_scores(self, features: Tensor, classes: Tensor) -> dict[str, Tensor]:
        logits = self._logits(features)
        masks = dropout_masks(self.seed, features.shape[1])
        passes = torch.stack([self._logits(features * mask) for mask in masks]).softmax(-1)
        aleatoric, epistemic = self.nuq(features)
        return {
            "loss": functional.cross_entropy(logits, classes, reduction="none"),
            "entropy": entropy(logits.softmax(-1)),
            "max_prob": max_prob(logits.softmax(-1)),
            "mc_dropout": dropout_variance(passes),
            "bald": bald(passes),
            "nuq_aleatoric": aleatoric,
            "nuq_epistemic": epistemic,
        }


def dropout_masks(seed: int, width: int) -> Tensor:
    draws = random_stream(seed, "masks").random((DROPOUT_PASSES, 1, width))
    return torch.from_numpy(draws >= DROPOUT) / (1 - DROPOUT)


def features_of(policy: Policy, rows: Rows) -> Tensor:
    """(n, d): the last hidden layer."""

    def embed(states: np.ndarray) -> np.ndarray:
        kind = policy.description.observation_space.state_space.dtype
        return policy.features(torch.from_numpy(states.astype(kind))).numpy()

    return torch.from_numpy(map_states(embed, rows.states, rows.rows))


def actor_classifier(policy: Policy, references: Rows, seed: int) -> Classifier:
    """A policy's `head`, which for BCQ is the imitator."""

    def read(own: Rows) -> tuple[Tensor, Tensor]:
        return features_of(policy, own), torch.tensor(own.actions[own.rows]).long()

    nuq = NUQ(*read(references), policy.description.n_actions)
    return Classifier(read, policy.tensors["head.weight"], policy.tensors["head.bias"], nuq, seed)


def spread_over(rows: np.ndarray, count: int) -> np.ndarray:
    """At most `count` of the rows, evenly spaced."""
    return rows[np.linspace(0, len(rows) - 1, min(count, len(rows))).astype(int)]
