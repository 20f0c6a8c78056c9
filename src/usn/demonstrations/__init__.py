"""The `Demonstrations` value and its Parquet format. `usn.formats` reads other layouts."""

from importlib import import_module
from typing import Any

from usn.demonstrations.parquet import read_demonstrations, write_demonstrations
from usn.demonstrations.value import Demonstrations

__all__ = ["Demonstrations", "import_demonstrations", "read_demonstrations", "write_demonstrations"]


def __getattr__(name: str) -> Any:
    """The importer is built on this package, so it is loaded only when someone asks for it."""
    if name != "import_demonstrations":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module("usn.formats").import_demonstrations


# Programs rely on this package to register the `usn/…` tasks with Gymnasium.
import_module("usn.environments")
