"""Calibration errors and per-sample uncertainty. Pure functions of tensors."""

from usn.uncertainty.calibration import calibration_error
from usn.uncertainty.neighbours import NUQ
from usn.uncertainty.scores import bald, dropout_variance, entropy, max_prob

__all__ = ["NUQ", "bald", "calibration_error", "dropout_variance", "entropy", "max_prob"]
