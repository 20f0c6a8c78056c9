"""Kedro's project settings. A project with a package of its own imports them from here."""

from usn.hooks import ClosingHooks, PreflightHooks, ProvenanceHooks, TrackingHooks
from usn.hooks.context import StudyContext
from usn.project.config_loader import StudyConfigLoader

CONFIG_LOADER_CLASS = StudyConfigLoader
CONFIG_LOADER_ARGS: dict[str, object] = {}
CONTEXT_CLASS = StudyContext

# Kedro calls the last one first.
HOOKS = (ClosingHooks(), TrackingHooks(), ProvenanceHooks(), PreflightHooks())

# Kedro-Viz's hooks write statistics on every load and save, and two sweeps would race for them.
DISABLE_HOOKS_FOR_PLUGINS = ("kedro-telemetry", "kedro-viz")
