"""Calibration errors and per-sample uncertainty. Pure functions of tensors with leading axes."""

from usn.uncertainty.calibration import calibration_error
from usn.uncertainty.scores import dropout_variance

__all__ = ["calibration_error", "dropout_variance"]
