"""Corrupting action labels: a noise takes demonstrations, and gives them back with faults."""

from usn.noise.adding import add_fault
from usn.noise.corruption import corrupt_actions
from usn.noise.faulty import FaultyRecording
from usn.noise.measures import confusion_matrix

__all__ = ["FaultyRecording", "add_fault", "confusion_matrix", "corrupt_actions"]
