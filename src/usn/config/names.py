"""How the names of a study's datasets and nodes are put together."""

import re

SEPARATOR = "__"


class ExpertNumbers(list[int]):
    """The experts that one node trains. None depends on the others, so this is no setting."""


def named(*parts: str) -> str:
    """The name of a dataset or node. The catalog's patterns split it at the same separator."""
    return SEPARATOR.join(parts)


def of_expert(task: str, expert: int) -> str:
    """What stands for a task in the names of one expert's datasets."""
    return f"{task}_expert{expert}" if expert else task


def task_of(name: str) -> str:
    """The inverse of `of_expert`."""
    return re.sub(r"_expert[1-9]\d*$", "", name)
