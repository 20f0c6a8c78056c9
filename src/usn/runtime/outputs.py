"""A command replaces its own earlier output, and nothing else."""

from collections.abc import Callable, Iterable
from pathlib import Path

from usn.errors import UsnError
from usn.runtime.files import PathLike


def check_replaceable(
    path: PathLike,
    is_own: Callable[[Path], bool],
    force: bool = False,
    inputs: Iterable[PathLike | None] = (),
) -> None:
    """Refuse to write over an input, or unless forced, over a file that `is_own` does not claim."""
    path = Path(path)
    if any(given and Path(given).resolve() == path.resolve() for given in inputs):
        raise UsnError(f"{path} is an input, and would be overwritten. Choose another name.")
    if not path.exists():
        return
    if path.is_dir():
        raise UsnError(f"{path} is a folder. Choose another name.")
    if force or not path.stat().st_size:
        return
    try:
        is_replaceable = is_own(path)
    except Exception:  # A reader fails on a stranger's file in any way, and that is its answer.
        is_replaceable = False
    if not is_replaceable:
        raise UsnError(
            f"{path} exists, and this command did not write it. Choose another name, or replace "
            "it with --force (in Python, force=True)."
        )
