"""Taking a stack of policies further in a simulator."""

from collections.abc import Sequence
from typing import Any

from usn.api.offline import named_after
from usn.config.methods import MethodSettings
from usn.data.value import Demonstrations
from usn.environments.factory import Task
from usn.learners.adversarial.training import train_online
from usn.learners.data import Member, Transitions
from usn.learners.training import TrainedStack
from usn.policies.policy import PolicyStack


def train_in_simulator(
    demonstrations: Demonstrations,
    members: Sequence[Member],
    method: MethodSettings,
    task: Task,
    clones: PolicyStack | None,
    **options: Any,
) -> TrainedStack:
    """`options` are `train_online`'s."""
    transitions = Transitions.of(demonstrations, with_successors=False)
    trained = train_online(transitions, members, method, task, clones, **options)
    return named_after(demonstrations, trained)
