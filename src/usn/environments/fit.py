"""Whether recordings or a policy belong to a task."""

from typing import TYPE_CHECKING

from usn.environments.factory import TaskDescription
from usn.errors import UsnError

if TYPE_CHECKING:
    from usn.demonstrations.value import Demonstrations
    from usn.policies.policy import PolicyDescription


def check_fit(
    subject: str, made: "Demonstrations | PolicyDescription", task: TaskDescription
) -> None:
    """Refuse recordings or a policy that were made with other spaces, or on other frames."""
    name = task.environment["id"]
    if made.frame_shape and task.frame_shape and made.environment:
        if made.environment["id"] != name:
            raise UsnError(f"{subject} was made on {made.environment['id']}, not on {name}.")
        for key, wanted in task.environment["preprocessing"].items():
            if (found := made.environment["preprocessing"].get(key)) != wanted:
                raise UsnError(
                    f"{subject} was made with {key} {found}, but {name} is set to {wanted}. "
                    f"Put `{key}: {found}` in the environment's kwargs."
                )
        if made.action_names != task.action_names:
            raise UsnError(
                f"{subject} has the actions {made.action_names}; {name} has {task.action_names}."
            )
    found, wanted = (
        f"frames of shape {side.frame_shape} and {side.n_actions} actions"
        if side.frame_shape
        else f"{side.observation_size} features and {side.n_actions} actions"
        for side in (made, task)
    )
    if found != wanted:
        raise UsnError(f"{subject} has {found}, but {name} has {wanted}.")
