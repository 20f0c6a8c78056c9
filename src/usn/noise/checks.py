"""What a kind needs of a recording."""

from usn.data.value import Demonstrations
from usn.errors import UsnError


def check_sequential(demonstrations: Demonstrations, kind: str) -> None:
    if not demonstrations.sequential:
        raise UsnError(f"{kind} noise needs rows in time order, and these are unrelated samples.")


def check_vectors(demonstrations: Demonstrations, kind: str) -> None:
    if (space := demonstrations.observation_space).is_image:
        raise UsnError(f"{kind} noise needs observations with columns, and these are {space}.")


def check_action(demonstrations: Demonstrations, action: int, kind: str) -> None:
    if action >= demonstrations.n_actions:
        raise UsnError(
            f"{kind} noise names action {action}, but the recording's actions are "
            f"0 to {demonstrations.n_actions - 1}."
        )
