"""A command replaces its own earlier output, and nothing else."""

import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

from filelock import FileLock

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


def real_places(paths: Iterable[Path]) -> set[Path]:
    """Where some files and folders are, and every place that a link among them leads to."""
    pending, places = list(paths), set[Path]()
    while pending:
        path = pending.pop()
        place = path.parent.resolve() / path.name if path.is_symlink() else path.resolve()
        if place in places:
            continue
        places.add(place)
        if place.is_symlink():
            pending.append(place.parent / place.readlink())
            continue
        for folder, *names in os.walk(place):
            pending += filter(
                Path.is_symlink, (Path(folder, name) for own in names for name in own)
            )
    return places


def check_outside(out: Path, sources: Iterable[Path]) -> None:
    if any(
        place.is_dir() and out.resolve().is_relative_to(place) for place in real_places(sources)
    ):
        raise UsnError(f"{out} is inside the source folder. Write it somewhere else.")


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """A hidden folder within `folder` for unfinished work. Those of killed runs are removed."""
    folder.mkdir(parents=True, exist_ok=True)
    for left in folder.glob(".usn.*.partial"):
        # A run that is alive holds its lock.
        with suppress(OSError), FileLock(left / ".lock", blocking=False):
            shutil.rmtree(left, ignore_errors=True)
    stage = Path(mkdtemp(prefix=".usn.", suffix=".partial", dir=folder)).absolute()
    try:
        with FileLock(stage / ".lock"):
            yield stage
    finally:
        shutil.rmtree(stage, ignore_errors=True)
