"""Corrupting action labels: a noise takes demonstrations, and gives them back with faults.

Reading a project's settings imports this package. So SciPy, Gymnasium, `usn.data` and `usn.spaces`
are imported inside the functions that need them.
"""

from usn.noise.adding import add_fault
from usn.noise.corruption import corrupt_actions
from usn.noise.faulty import FaultyRecording
from usn.noise.measures import confusion_matrix

__all__ = ["FaultyRecording", "add_fault", "confusion_matrix", "corrupt_actions"]
