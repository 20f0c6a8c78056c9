"""Kedro's project settings."""

from usn.hooks import ClosingHooks, PreflightHooks, ProvenanceHooks, TrackingHooks
from usn.project.config_loader import StudyConfigLoader

CONFIG_LOADER_CLASS = StudyConfigLoader
CONFIG_LOADER_ARGS: dict[str, str] = {}

# Kedro calls the last one first.
HOOKS = (ClosingHooks(), TrackingHooks(), ProvenanceHooks(), PreflightHooks())

# Kedro-Viz's hooks write statistics on every load and save, and two sweeps would race for them.
DISABLE_HOOKS_FOR_PLUGINS = ("kedro-telemetry", "kedro-viz")
