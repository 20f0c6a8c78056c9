"""Objectives map logits and recorded actions to named loss terms, for any torch training loop."""

from usn.objectives.base import Loss, Objective
from usn.objectives.positive import GCE, CrossEntropy
from usn.objectives.registry import build_objective
from usn.objectives.regression import Huber, SquaredError
from usn.objectives.usn import USN

__all__ = [
    "GCE",
    "USN",
    "CrossEntropy",
    "Huber",
    "Loss",
    "Objective",
    "SquaredError",
    "build_objective",
]
