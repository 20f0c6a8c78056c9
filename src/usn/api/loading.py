"""Opening a saved policy."""

from typing import Any

from usn.api.environments import use_nearby_code
from usn.config.registry import path_of
from usn.errors import UsnError
from usn.policies.policy import Policy, has_diverged
from usn.policies.saving import load_policies
from usn.project.own_code import is_named_by_project
from usn.runtime.files import PathLike


def load_policy(path: PathLike, member: int | None = None, *, encoder: Any = None) -> Policy:
    """Load a saved policy.

    Args:
        member: which one of a study's stack.
        encoder: its network's class or import path, if that is the user's own and the current
            project's settings do not name it. A file alone cannot choose code to run.
    """
    if encoder is not None:
        use_nearby_code()
    policy = load_policies(path, path_of(encoder), is_named_by_project).member(member)
    if has_diverged(policy.tensors):
        raise UsnError(f"this policy in {path} diverged in training: its weights are not finite.")
    return policy
