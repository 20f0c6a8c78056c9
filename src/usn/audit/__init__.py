"""Finding and repairing wrong actions. A wrong label leaves the next state untouched, so the
transition gives the true action away. Start at `run`; docs/auditing.md explains the method.
"""

from usn.audit.auditing import audit_labels
from usn.audit.detectors.base import Detector
from usn.audit.episode import Episode, Evidence, Hypothesis
from usn.audit.folder import Audit
from usn.audit.review.page import render_report
from usn.audit.run import repair_labels
from usn.repair.trusted_rows import read_trusted

__all__ = [
    "Audit",
    "Detector",
    "Episode",
    "Evidence",
    "Hypothesis",
    "audit_labels",
    "read_trusted",
    "render_report",
    "repair_labels",
]
