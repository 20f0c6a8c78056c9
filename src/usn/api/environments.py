"""The simulator that a caller means. A file may say which, but may not choose code to run."""

import sys
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym

from usn.config.base import parse_settings
from usn.config.tasks import EnvironmentSettings
from usn.environments.atari import ATARI_LIKE_ID
from usn.environments.factory import names_code
from usn.errors import UsnError
from usn.project.folder import use_project_code
from usn.project.own_code import import_project_settings, is_named_by_project

# An id or import path; a class or function that makes one; or a section with `id` and `kwargs`.
EnvironmentLike = str | Callable[..., gym.Env] | Mapping[str, Any] | EnvironmentSettings


def choose_environment(
    given: EnvironmentLike | None, saved: Mapping[str, Any] | None
) -> EnvironmentSettings | None:
    """The one given, or else the one saved in a file. If they are the same, its arguments hold."""
    if given is None:
        if not saved:
            return None
        given = saved["id"]
        if names_code(saved["id"]) and not is_named_by_project(saved["id"]):
            raise UsnError(
                f"the file names the environment '{given}', which would import a module, and a "
                f"file may not choose code to run. If you trust it, say so with `--env {given}`."
            )
    if not isinstance(given, Mapping | EnvironmentSettings):
        name = parse_settings(EnvironmentSettings, {"id": given}).id
        given = {"id": name, "kwargs": saved["kwargs"] if saved and saved["id"] == name else {}}
    environment = parse_settings(EnvironmentSettings, given)
    _make_importable(environment.id)
    return environment


def use_nearby_code() -> None:
    """The project's modules; and the working folder's, as for `python script.py`."""
    use_project_code()
    if "" not in sys.path:
        sys.path.append("")


def _make_importable(env_id: str) -> None:
    if names_code(env_id):
        use_nearby_code()
    elif env_id not in gym.registry and not ATARI_LIKE_ID.fullmatch(env_id):
        import_project_settings()
