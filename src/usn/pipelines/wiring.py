"""What the stages share: how a node is named and tagged."""

from collections.abc import Callable, Iterable
from functools import partial, update_wrapper
from typing import Any

from kedro.pipeline import Node

from usn.config.names import SEPARATOR, named, task_of


def stage_node(
    function: Callable[..., Any],
    subject: str | None,
    inputs: list[str] | dict[str, str],
    outputs: str | list[str],
    *,
    tags: Iterable[str] | None = None,
    **fixed: Any,
) -> Node:
    """A node in its stage's namespace, named and tagged after the piece of the study it serves.

    `fixed` holds keywords that come from the study's grid and not from one parameter.
    """
    if tags is None and subject:
        # A subject is a task and perhaps a method, or else task, noise, part and perhaps a method.
        pieces = subject.split(SEPARATOR)
        tags = [task_of(pieces[0]), *pieces[:2], *pieces[3:]]
    return Node(
        update_wrapper(partial(function, **fixed), function) if fixed else function,
        inputs,
        outputs,
        name=named(function.__name__, subject) if subject else function.__name__,
        namespace=function.__module__.split(".")[2],
        tags=tags,
    )
