"""Training a stack of policies on recordings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from usn.config.methods import MethodSettings
from usn.data.splitting import hold_out
from usn.data.value import Demonstrations
from usn.learners.data import Member, Transitions
from usn.learners.training import TrainedStack, learner_class, train_stack


def train_on_recordings(
    demonstrations: Demonstrations,
    members: Sequence[Member],
    method: MethodSettings,
    **options: Any,
) -> TrainedStack:
    """`options` are `train_stack`'s."""
    transitions = Transitions.of(demonstrations, learner_class(method).needs_successors)
    return named_after(demonstrations, train_stack(transitions, members, method, **options))


def named_after(demonstrations: Demonstrations, trained: TrainedStack) -> TrainedStack:
    policies = trained.policies.described(
        action_names=demonstrations.action_names, environment=demonstrations.environment
    )
    return replace(trained, policies=policies)


def holding_out(member: Member, demonstrations: Demonstrations) -> Member:
    """The member without the episodes that its seed holds out."""
    rows, is_held_out = member.allowed_rows, hold_out(demonstrations.episodes, member.seed)
    return replace(member, rows=rows[~is_held_out[member.state_rows(rows)]])
