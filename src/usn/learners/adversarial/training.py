"""The adversarial phase of a stack: a few members at a time, with checkpoints."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import torch

from usn.config.adversarial import AdversarialSettings
from usn.config.methods import MethodSettings
from usn.environments.factory import Task
from usn.learners.adversarial.environments import RewardlessEnvironments
from usn.learners.adversarial.loop import AdversarialLoop
from usn.learners.adversarial.pairs import PairSource
from usn.learners.data import Member, Transitions
from usn.learners.ppo.actor_critic import ActorCritic
from usn.learners.training import TrainedStack, describe_policies, measure_scaling
from usn.noise.base import LiveNoise
from usn.policies.encoders import encoder_for
from usn.policies.policy import Policy, PolicyStack
from usn.policies.scaling import Scaling
from usn.runtime.checkpoints import Checkpoint
from usn.runtime.devices import library_turn
from usn.runtime.progress import console, progress_bar

Monitor = Callable[[Policy, int], float]  # a policy and its seed, to a return for the curve

# Beyond this the simulators take nearly all the time, and more of them only fill the cache.
MOST_TOGETHER = 5


def train_online(
    transitions: Transitions,
    members: Sequence[Member],
    method: MethodSettings,
    task: Task,
    clones: PolicyStack | None,
    *,
    noise: Sequence[LiveNoise] | None = None,
    monitor: Monitor | None = None,
    device: str = "auto",
    checkpoint: Checkpoint | None = None,
    title: str = "Training online",
) -> TrainedStack:
    """Take each member on from its clone, or from random weights. The last weights are kept.

    Args:
        noise: what each member's environment does to its actions, if the method has `agent_noise`.
        monitor: its answers go into the curves, and nowhere else.
    """
    settings, checkpoint = method.learner, checkpoint or Checkpoint()
    assert isinstance(settings, AdversarialSettings)
    _warn_of_short_rounds(transitions, settings)
    state: dict[str, Any] = checkpoint.load() or {"finished": [], "curves": [], "loop": None}
    finished, curves = state["finished"], state["curves"]
    groups = groups_of(transitions, method, len(members))
    done = sum(map(len, groups[: len(finished)]))

    with progress_bar(title, len(members) * settings.steps, done * settings.steps) as advance:
        for group in groups[len(finished) :]:
            own, noises = [members[i] for i in group], noise and [noise[i] for i in group]
            starts = [clones.member(index) for index in group] if clones else None
            with open_loop(transitions, own, method, task, starts, noises, device) as loop:
                if resumed := state.pop("loop", None):
                    loop.load_state_dict(resumed)
                    advance(len(group) * loop.steps)
                for points in loop.rounds(advance):
                    policies = loop.policies()
                    for slot, (index, point) in enumerate(zip(group, points, strict=True)):
                        curves.append({"member": index, "update": loop.steps} | point)
                        if monitor and not policies.has_diverged(slot):
                            curves[-1]["return"] = monitor(policies.member(slot), own[slot].seed)
                    if checkpoint.is_due():
                        checkpoint.save(state | {"loop": loop.state_dict()})
                finished.append(loop.policies().tensors)

    stacked = {name: torch.cat([own[name] for own in finished]) for name in finished[0]}
    started = (
        clones.description.members if clones else [{"seed": m.seed, "updates": 0} for m in members]
    )
    description = describe_policies(transitions, method)
    policies = PolicyStack(description.model_copy(update={"members": tuple(started)}), stacked)
    by_member = sorted(curves, key=lambda point: point["member"])
    return TrainedStack(policies, pd.DataFrame(by_member))


def groups_of(transitions: Transitions, method: MethodSettings, count: int) -> list[list[int]]:
    """The members that play together. A costly network, or a user's own, gains nothing by it."""
    is_alone = encoder_for(transitions.observation_space).is_costly or method.training.encoder
    n_groups = count if is_alone else -(-count // MOST_TOGETHER)
    return [group.tolist() for group in np.array_split(np.arange(count), n_groups)]


@contextmanager
def open_loop(
    transitions: Transitions,
    members: Sequence[Member],
    method: MethodSettings,
    task: Task,
    clones: Sequence[Policy] | None = None,
    noises: Sequence[LiveNoise] | None = None,
    device: str = "auto",
) -> Iterator[AdversarialLoop]:
    """The loop of one of `groups_of`. The critics start from random weights, even beside clones."""
    settings, encoder = method.learner, encoder_for(transitions.observation_space)
    assert isinstance(settings, AdversarialSettings)
    with (
        library_turn(encoder.is_costly, device) as place,
        RewardlessEnvironments(task, len(members), settings, noises) as environments,
    ):
        description, seeds = describe_policies(transitions, method), [m.seed for m in members]
        generators = ActorCritic(
            description, seeds, measure_scaling(transitions), settings.generator.initial_std
        )
        generators.actor.head.fit_scaling(m.actions[m.allowed_rows] for m in members)
        if clones:
            generators.actor.start_from([clone.network for clone in clones])
        generators.to(place)
        demonstrations = [
            PairSource(
                transitions.observations,
                member.actions,
                member.allowed_rows,
                transitions.n_actions,
                generators.actor.encoder.bounded,
                place,
                Scaling.of(member.actions) if transitions.action_space.is_continuous else None,
            )
            for member in members
        ]
        yield AdversarialLoop(settings, description, generators, demonstrations, environments)


def _warn_of_short_rounds(transitions: Transitions, settings: AdversarialSettings) -> None:
    n_envs, typical = settings.generator.n_envs, len(transitions) // transitions.n_episodes
    if (reach := min(settings.round_steps, settings.steps) // n_envs) < typical:
        console.print(
            f"The agent's episodes are cut at {reach} steps, but demonstrated ones average "
            f"{typical}. Raise learner.round_steps, or lower learner.generator.n_envs.",
            style="yellow",
        )
