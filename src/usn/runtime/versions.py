"""Which code made a result."""

import subprocess
from importlib.metadata import version
from shutil import which

from usn import __version__

LIBRARIES = ("torch", "numpy", "gymnasium", "kedro", "d3rlpy")


def current_commit() -> str:
    """The git commit of the project that is being run, or else usn's version.

    It ends in `-dirty` if `src` or `conf` has changed since.
    """
    if commit := _git("log", "-1", "--format=%h", "--abbrev=7", "HEAD"):
        return commit + "-dirty" * bool(_git("status", "--porcelain", "--", "src", "conf"))
    return f"usn-{__version__}"


def library_versions() -> dict[str, str]:
    return {"usn": __version__} | {name: version(name) for name in LIBRARIES}


def _git(*arguments: str) -> str:
    if not which("git"):
        return ""
    command = ["git", "--no-optional-locks", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
