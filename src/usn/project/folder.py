"""Finding the project that a command runs in."""

import os
import sys
import tomllib
from importlib.resources import files
from pathlib import Path

from usn.errors import UsnError

# In a pyproject.toml: the project has a package of its own, or runs usn's.
PROJECT_MARKS = (b"[tool.usn]", b'package_name = "usn"')


def shipped_conf() -> Path:
    """The settings that a new project starts with: inside the wheel, or in a checkout's root."""
    package = Path(str(files("usn")))
    return package / "conf" if (package / "conf").is_dir() else package.parents[1] / "conf"


def find_project() -> Path | None:
    """The nearest folder, from here upwards, that is a usn project."""
    for folder in (Path.cwd(), *Path.cwd().parents):
        pyproject = folder / "pyproject.toml"
        if pyproject.is_file() and any(mark in pyproject.read_bytes() for mark in PROJECT_MARKS):
            return folder
    return None


def source_folder(project: Path) -> Path:
    """Where a project keeps its code, which is `src` unless Kedro's `source_dir` says otherwise."""
    pyproject = project / "pyproject.toml"
    try:
        tools = tomllib.loads(pyproject.read_text(encoding="utf-8")).get("tool", {})
    except ValueError as error:
        raise UsnError(f"cannot read {pyproject}: {error}") from error
    return (project / tools.get("kedro", {}).get("source_dir", "src")).resolve()


def use_project_code() -> None:
    """Make the current project's modules importable, as Kedro does. Outside one, do nothing."""
    if (project := find_project()) and (source := str(source_folder(project))) not in sys.path:
        sys.path.insert(0, source)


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
