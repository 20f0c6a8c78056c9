"""Corrupting action labels. Pure functions of NumPy arrays."""

from usn.noise.corruption import corrupt_actions
from usn.noise.measures import confusion_matrix

__all__ = ["confusion_matrix", "corrupt_actions"]
