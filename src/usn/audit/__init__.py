"""Finding and repairing wrong labels. A wrong label leaves the next state untouched, so the
transition gives the true action away. Start at `judging`; docs/auditing.md explains the method.
"""

from usn.audit.auditing import audit_labels
from usn.audit.folder import Audit
from usn.audit.repair import repair_labels
from usn.audit.review.page import render_report
from usn.repair.trusted_rows import read_trusted

__all__ = ["Audit", "audit_labels", "read_trusted", "render_report", "repair_labels"]
