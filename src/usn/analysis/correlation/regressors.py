"""A policy with continuous actions, and the counterparts of a classifier's measures."""

import numpy as np
import torch
from torch import Tensor

from usn.analysis.correlation.classifiers import Rows, dropout_masks, features_of
from usn.policies.policy import Policy

COVERAGE_ERROR = "coverage_error"
LEVELS = np.linspace(0.1, 0.9, 9)


class Regressor:
    """Errors are standardised. `references` are some of its training rows, with clean labels."""

    def __init__(self, policy: Policy, references: Rows, seed: int) -> None:
        self._policy, self._seed = policy, seed
        self._radii = np.quantile(self._losses(references), LEVELS)

    def measures(self, rows: Rows) -> dict[str, float]:
        """The loss; a calibration error; and the variance under MC dropout, which reads no label.

        A ball around the prediction that holds a share p of the references' labels should hold
        that share of any others. The calibration error is the mean gap, over several p.
        """
        losses, features = self._losses(rows), features_of(self._policy, rows)
        coverage = (losses[:, None] <= self._radii).mean(axis=0)
        masks = dropout_masks(self._seed, features.shape[1])
        passes = torch.stack([self._outputs(features * mask) for mask in masks])
        return {
            "loss": float(losses.mean()),
            COVERAGE_ERROR: float(np.abs(coverage - LEVELS).mean()),
            "mc_dropout": float(passes.var(0, correction=0).mean()),
        }

    def _outputs(self, features: Tensor) -> Tensor:
        return self._policy.network.head(features)

    def _losses(self, rows: Rows) -> np.ndarray:
        targets = self._policy.network.head.targets(torch.tensor(rows.actions[rows.rows]))
        return (self._outputs(features_of(self._policy, rows)) - targets).square().mean(-1).numpy()
