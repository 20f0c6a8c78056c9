"""What happens around the nodes: checks first, provenance and MLflow meanwhile, the table last."""

from usn.hooks.closing import ClosingHooks
from usn.hooks.preflight import PreflightHooks
from usn.hooks.provenance import ProvenanceHooks
from usn.hooks.tracking import TrackingHooks

__all__ = ["ClosingHooks", "PreflightHooks", "ProvenanceHooks", "TrackingHooks"]
