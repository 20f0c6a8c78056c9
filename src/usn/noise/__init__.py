"""Corrupting action labels: a noise takes demonstrations, and gives them back with faults."""

from usn.noise.corruption import corrupt_actions
from usn.noise.measures import confusion_matrix

__all__ = ["confusion_matrix", "corrupt_actions"]
