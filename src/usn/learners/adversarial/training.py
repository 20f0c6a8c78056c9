"""The adversarial phase of a stack: one member after another, with checkpoints."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import numpy as np
import pandas as pd
import torch

from usn.config.adversarial import AdversarialSettings
from usn.config.methods import MethodSettings
from usn.config.tasks import EnvironmentSettings
from usn.learners.adversarial.contest import Contest
from usn.learners.adversarial.pairs import PairSource
from usn.learners.adversarial.world import ActionNoise, World
from usn.learners.batches import input_scaling
from usn.learners.data import Member, Transitions
from usn.learners.training import TrainedStack, describe_policies
from usn.policies.policy import Policy, PolicyStack
from usn.runtime.checkpoints import Checkpoint
from usn.runtime.devices import library_turn
from usn.runtime.progress import console, progress_bar

Monitor = Callable[[Policy, int], float]  # a policy and its seed, to a return for the curve


def train_online(
    transitions: Transitions,
    members: Sequence[Member],
    method: MethodSettings,
    environment: EnvironmentSettings,
    clones: PolicyStack | None,
    *,
    noise: Sequence[ActionNoise] | None = None,
    monitor: Monitor | None = None,
    device: str = "auto",
    checkpoint: Checkpoint | None = None,
    title: str = "Training online",
) -> TrainedStack:
    """Take each member on from its clone, or from random weights. The last weights are kept.

    Args:
        noise: what each member's world does to its actions, if the method has `agent_noise`.
        monitor: its answers go into the curves, and nowhere else.
    """
    settings, checkpoint = method.learner, checkpoint or Checkpoint()
    assert isinstance(settings, AdversarialSettings)
    _warn_of_short_rounds(transitions, settings)
    state: dict[str, Any] = checkpoint.load() or {"finished": [], "curves": [], "contest": None}
    finished, curves = state["finished"], state["curves"]

    with progress_bar(
        title, len(members) * settings.steps, len(finished) * settings.steps
    ) as advance:
        for index, member in list(enumerate(members))[len(finished) :]:
            own_noise = noise[index] if noise else None
            with open_contest(
                transitions, member, method, environment, own_noise, device
            ) as contest:
                if resumed := state.pop("contest", None):
                    contest.load_state_dict(resumed)
                    advance(contest.steps)
                elif clones:
                    contest.generator.start_from(clones.member(index).tensors)
                for point in contest.rounds(advance):
                    curves.append({"member": index, "update": contest.steps} | point)
                    if contest.generator.has_diverged:
                        break
                    if monitor:
                        curves[-1]["return"] = monitor(contest.generator.policy(), member.seed)
                    if checkpoint.is_due():
                        checkpoint.save(state | {"contest": contest.state_dict()})
                finished.append(contest.generator.policy().tensors)

    stacked = {name: torch.stack([own[name] for own in finished]) for name in finished[0]}
    started = (
        clones.description.members if clones else [{"seed": m.seed, "updates": 0} for m in members]
    )
    policies = PolicyStack(describe_policies(transitions, method, started), stacked)
    return TrainedStack(policies, pd.DataFrame(curves))


@contextmanager
def open_contest(
    transitions: Transitions,
    member: Member,
    method: MethodSettings,
    environment: EnvironmentSettings,
    noise: ActionNoise | None = None,
    device: str = "auto",
) -> Iterator[Contest]:
    """One member's contest, from random weights."""
    settings, sees_frames = method.learner, transitions.frame_shape is not None
    assert isinstance(settings, AdversarialSettings)
    scaling = input_scaling(transitions)
    rows = np.arange(len(transitions)) if member.rows is None else member.rows
    with (
        library_turn(sees_frames, device) as place,
        closing(World(environment, settings, noise)) as world,
    ):
        demonstrations = PairSource(
            transitions.observations, member.actions, rows, transitions.n_actions, scaling, place
        )
        description = describe_policies(transitions, method, ())
        yield Contest(settings, description, demonstrations, world, member.seed)


def _warn_of_short_rounds(transitions: Transitions, settings: AdversarialSettings) -> None:
    n_envs, typical = settings.generator.n_envs, len(transitions) // transitions.n_episodes
    if (reach := min(settings.round_steps, settings.steps) // n_envs) < typical:
        console.print(
            f"The agent's episodes are cut at {reach} steps, but demonstrated ones average "
            f"{typical}. Raise learner.round_steps, or lower learner.generator.n_envs.",
            style="yellow",
        )
