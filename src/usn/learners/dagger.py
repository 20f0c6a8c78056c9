"""DAgger: clone again, with labels for the states that the clone itself has reached."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from usn.config.methods import DAggerSettings, MethodSettings
from usn.config.tasks import RecordingSettings
from usn.data.value import Demonstrations
from usn.environments.factory import Task
from usn.environments.recording import record
from usn.learners.data import Member, Transitions
from usn.learners.training import TrainedStack, measure_scaling, train_stack
from usn.policies.policy import PolicyStack
from usn.runtime.checkpoints import Checkpoint
from usn.runtime.seeds import episode_seeds
from usn.spaces.frames import join_states

# A policy's own play, to the rows of it that are labelled, and their labels.
Labeller = Callable[[Demonstrations], tuple[np.ndarray, np.ndarray]]


def train_dagger(
    transitions: Transitions,
    members: Sequence[Member],
    method: MethodSettings,
    task: Task,
    clones: PolicyStack,
    labellers: Sequence[Labeller],
    *,
    device: str = "auto",
    checkpoint: Checkpoint | None = None,
    title: str = "Training",
) -> TrainedStack:
    """Each round plays the last policy, and trains a new one on all the labels so far.

    The curves are the last round's.
    """
    settings, checkpoint = method.learner, checkpoint or Checkpoint()
    assert isinstance(settings, DAggerSettings)
    # Only policies are saved. A resumed job plays them again for their states.
    players = (checkpoint.load() or {"players": [clones.tensors]})["players"]
    members, parts, rows_each = list(members), [transitions.observations], len(transitions)
    scaling = measure_scaling(transitions)
    for number, steps in enumerate(settings.round_sizes):
        playing = PolicyStack(clones.description, players[number])
        for index, (member, label) in enumerate(zip(members, labellers, strict=True)):
            if playing.has_diverged(index):
                continue
            seeds = episode_seeds("training", member.seed)[number :: settings.rounds]
            played = record(
                playing.member(index).labels, task, RecordingSettings(steps=steps), seeds
            )
            rows, labels = label(replace(played, rewards=None))
            members[index] = _with_more(member, sum(map(len, parts)) + rows, labels)
            parts.append(played.states)
        rows_each += steps
        if number + 1 < len(players):
            continue
        trained = train_stack(
            replace(transitions, observations=join_states(parts)),
            members,
            method,
            device=device,
            title=f"{title}, round {number + 1} of {settings.rounds}",
            scaling=scaling,
            rows_each=rows_each,
        )
        players.append(trained.policies.tensors)
        if number + 1 < settings.rounds and checkpoint.is_due():
            checkpoint.save({"players": players})
    return trained


def _with_more(member: Member, sources: np.ndarray, labels: np.ndarray) -> Member:
    count = len(member.actions)
    return Member(
        member.seed,
        np.concatenate([member.actions, labels]),
        np.concatenate([member.allowed_rows, count + np.arange(len(labels))]),
        np.concatenate([member.state_rows(np.arange(count)), sources]),
    )
