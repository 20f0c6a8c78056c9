"""The one error that bad input raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class UsnError(ValueError):
    """Bad input. The message names the cause and the cure, and is shown without a traceback."""


def describe_unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """Say that `name` is no known `kind`, with the nearest match or else every choice."""
    choices = sorted(known)
    nearest = get_close_matches(str(name), choices, n=1)
    cure = f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(choices)}."
    return f"unknown {kind} '{name}'; {cure}"


def user_facing_cause(error: BaseException | None) -> UsnError | OSError | None:
    """The bad input or system fault behind an error that Kedro has wrapped, if there is one."""
    while error is not None and not isinstance(error, UsnError | OSError):
        error = error.__cause__
    return error


def describe_failure(error: BaseException) -> str:
    cause = user_facing_cause(error)
    return str(cause) if cause else f"{type(error).__name__}: {error}"
