"""Imitation learning from demonstrations whose action labels are partly wrong."""

import os

import lazy_loader

__version__ = "0.1.0"

# MLflow reads its switch once, on import.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("KEDRO_DISABLE_TELEMETRY", "true")

# Loaded on first use, so that `usn --help` and Kedro's start-up do not wait for torch.
__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submodules=[
        "audit",
        "baselines",
        "demonstrations",
        "learners",
        "noise",
        "objectives",
        "spaces",
        "uncertainty",
    ],
    submod_attrs={
        "repair.applying": ["apply_audit"],
        "api.evaluation": ["evaluate"],
        "api.loading": ["load_policy"],
        "api.training": ["train"],
        "errors": ["UsnError"],
    },
)
