"""Progress bars and messages. Both go to standard error; standard output is for results."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeRemainingColumn,
)

console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)

# One display for the process, so that nested work stacks its bars.
_display = Progress(
    TextColumn("{task.description}", markup=False),
    BarColumn(),
    MofNCompleteColumn(),
    TimeRemainingColumn(),
    console=Console(stderr=True),
    transient=True,
    redirect_stdout=False,
    refresh_per_second=4,
)


@cache
def warn_once(message: str) -> None:
    console.print(message, style="yellow")


def hide_progress() -> None:
    """Turn bars off in this process; workers that share a terminal would overdraw each other."""
    _display.disable = True


@contextmanager
def progress_bar(description: str, total: int, done: int = 0) -> Iterator[Callable[..., None]]:
    """Show a bar while the block runs. Yields a function that advances it."""
    if not _display.console.is_terminal:
        hide_progress()
    task = _display.add_task(description, total=total, completed=done)
    _display.start()
    try:
        yield lambda amount=1: _display.advance(task, amount)
    finally:
        _display.remove_task(task)
        if not _display.tasks:
            _display.stop()
