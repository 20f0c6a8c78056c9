"""What a kind needs of a recording."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from usn.errors import UsnError, describe_unknown

if TYPE_CHECKING:
    from usn.data.value import Demonstrations


def check_sequential(demonstrations: "Demonstrations", kind: str) -> None:
    if not demonstrations.sequential:
        raise UsnError(f"{kind} noise needs rows in time order, and these are unrelated samples.")


def check_vectors(demonstrations: "Demonstrations", kind: str) -> None:
    if (space := demonstrations.observation_space).is_image:
        raise UsnError(f"{kind} noise needs observations with columns, and these are {space}.")


def check_action(demonstrations: "Demonstrations", action: int, kind: str) -> None:
    if action >= demonstrations.n_actions:
        raise UsnError(
            f"{kind} noise names action {action}, but the recording's actions are "
            f"0 to {demonstrations.n_actions - 1}."
        )


def position_of(key: int | str, names: Sequence[str], noun: str, owner: str, kind: str) -> int:
    """Of a channel or a feature, which a kind's settings give by position or by name."""
    if isinstance(key, str):
        if key not in names:
            raise UsnError(f"{kind} noise: {describe_unknown(noun, key, names)}")
        return names.index(key)
    if key >= len(names):
        raise UsnError(
            f"{kind} noise names {noun} {key}, but the {owner}'s {noun}s are 0 to {len(names) - 1}."
        )
    return key
