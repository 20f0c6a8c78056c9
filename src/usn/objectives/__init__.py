"""Objectives map logits and recorded actions to named loss terms, for any torch training loop."""

from usn.objectives.base import Loss, Objective
from usn.objectives.positive import GCE, CrossEntropy
from usn.objectives.registry import build_objective
from usn.objectives.usn import USN

__all__ = ["GCE", "USN", "CrossEntropy", "Loss", "Objective", "build_objective"]
