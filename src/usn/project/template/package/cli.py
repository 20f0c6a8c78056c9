"""Kedro looks here for a project's commands. usn's `run` shows bad input without a traceback."""

from usn.cli import cli, run

__all__ = ["cli", "run"]
