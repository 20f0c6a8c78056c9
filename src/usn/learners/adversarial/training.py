"""The adversarial phase of a stack: one member after another, with checkpoints."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import numpy as np
import pandas as pd
import torch

from usn.config.adversarial import AdversarialSettings
from usn.config.methods import MethodSettings
from usn.environments.factory import Task
from usn.learners.adversarial.environments import RewardlessEnvironments
from usn.learners.adversarial.generator import Generator
from usn.learners.adversarial.loop import AdversarialLoop
from usn.learners.adversarial.pairs import PairSource
from usn.learners.data import Member, Transitions
from usn.learners.training import TrainedStack, describe_policies, measure_scaling
from usn.noise.kinds import LiveNoise
from usn.policies.encoders import encoder_for
from usn.policies.policy import Policy, PolicyStack
from usn.runtime.checkpoints import Checkpoint
from usn.runtime.devices import library_turn
from usn.runtime.progress import console, progress_bar

Monitor = Callable[[Policy, int], float]  # a policy and its seed, to a return for the curve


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

    with progress_bar(
        title, len(members) * settings.steps, len(finished) * settings.steps
    ) as advance:
        for index, member in list(enumerate(members))[len(finished) :]:
            own_noise = noise[index] if noise else None
            with open_loop(transitions, member, method, task, own_noise, device) as loop:
                if resumed := state.pop("loop", None):
                    loop.load_state_dict(resumed)
                    advance(loop.steps)
                elif clones:
                    loop.generator.start_from(clones.member(index))
                for point in loop.rounds(advance):
                    curves.append({"member": index, "update": loop.steps} | point)
                    if loop.generator.has_diverged:
                        break
                    if monitor:
                        curves[-1]["return"] = monitor(loop.generator.policy(), member.seed)
                    if checkpoint.is_due():
                        checkpoint.save(state | {"loop": loop.state_dict()})
                finished.append(loop.generator.policy().tensors)

    stacked = {name: torch.stack([own[name] for own in finished]) for name in finished[0]}
    started = (
        clones.description.members if clones else [{"seed": m.seed, "updates": 0} for m in members]
    )
    description = describe_policies(transitions, method)
    policies = PolicyStack(description.model_copy(update={"members": tuple(started)}), stacked)
    return TrainedStack(policies, pd.DataFrame(curves))


@contextmanager
def open_loop(
    transitions: Transitions,
    member: Member,
    method: MethodSettings,
    task: Task,
    noise: LiveNoise | None = None,
    device: str = "auto",
) -> Iterator[AdversarialLoop]:
    """One member's loop, from random weights."""
    settings, encoder = method.learner, encoder_for(transitions.observation_space)
    assert isinstance(settings, AdversarialSettings)
    with (
        library_turn(encoder.is_costly, device) as place,
        closing(RewardlessEnvironments(task, settings, noise)) as environments,
    ):
        description, scaling = describe_policies(transitions, method), measure_scaling(transitions)
        # This seeds torch as well, and so the discriminator's first weights.
        generator = Generator(
            environments, settings.generator, description, scaling, member.seed, place
        )
        demonstrations = PairSource(
            transitions.observations,
            member.actions,
            np.arange(len(transitions)) if member.rows is None else member.rows,
            transitions.n_actions,
            generator.actor.encoder.bounded,
            place,
        )
        yield AdversarialLoop(settings, generator, demonstrations, environments, member.seed)


def _warn_of_short_rounds(transitions: Transitions, settings: AdversarialSettings) -> None:
    n_envs, typical = settings.generator.n_envs, len(transitions) // transitions.n_episodes
    if (reach := min(settings.round_steps, settings.steps) // n_envs) < typical:
        console.print(
            f"The agent's episodes are cut at {reach} steps, but demonstrated ones average "
            f"{typical}. Raise learner.round_steps, or lower learner.generator.n_envs.",
            style="yellow",
        )
