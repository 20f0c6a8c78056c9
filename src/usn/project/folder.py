"""Finding the project that a command runs in."""

import os
from importlib.resources import files
from pathlib import Path

from usn.errors import UsnError


def shipped_conf() -> Path:
    """The settings that a new project starts with: inside the wheel, or in a checkout's root."""
    package = Path(str(files("usn")))
    return package / "conf" if (package / "conf").is_dir() else package.parents[1] / "conf"


def find_project() -> Path | None:
    """The nearest folder, from here upwards, that is a usn project."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        pyproject = folder / "pyproject.toml"
        if pyproject.is_file() and b'package_name = "usn"' in pyproject.read_bytes():
            return folder
    return None


def logging_settings() -> Path | None:
    project = find_project()
    return next(project.glob("conf/logging.yml"), None) if project else None


def use_project_logging() -> None:
    """Call before importing Kedro, which would look for the log's settings in this folder only."""
    if path := logging_settings():
        os.environ.setdefault("KEDRO_LOGGING_CONFIG", str(path))


def require_project() -> Path:
    if (project := find_project()) is None:
        raise UsnError("this folder is not in a usn project. Make one with `usn init DIR`.")
    return project
