"""Training the models that are measured, on clean labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
import torch
from torch import Tensor

from usn.analysis.correlation.classifiers import (
    DROPOUT,
    Classifier,
    Rows,
    actor_classifier,
)
from usn.analysis.correlation.regressors import Regressor
from usn.config.adversarial import AdversarialSettings
from usn.config.methods import MethodSettings
from usn.environments.factory import Task
from usn.errors import UsnError
from usn.learners.adversarial.opponent import Opponent
from usn.learners.adversarial.training import groups_of, open_loop
from usn.learners.data import Member, Transitions
from usn.learners.training import train_stack
from usn.policies.policy import PolicyStack
from usn.runtime.checkpoints import Checkpoint
from usn.runtime.progress import progress_bar
from usn.uncertainty import NUQ

DIVERGED = "a model of the correlation study diverged. Lower its method's learning_rate."


def train_with_dropout(
    transitions: Transitions, members: Sequence[Member], method: MethodSettings, **options: Any
) -> tuple[PolicyStack, pd.DataFrame]:
    """MC dropout and BALD presume a model that was trained with dropout."""
    with_dropout = method.with_changes({"training": {"dropout": DROPOUT}})
    trained = train_stack(transitions, members, with_dropout, **options)
    if any(map(trained.policies.has_diverged, range(len(members)))):
        raise UsnError(DIVERGED)
    return trained.policies, trained.curves


def clean_models(
    transitions: Transitions,
    members: Sequence[Member],
    references: Rows,
    method: MethodSettings,
    task: Task | None,
    device: str,
    checkpoint: Checkpoint | None,
) -> Iterator[dict[str, Classifier | Regressor]]:
    """Each member's models, under what to add to the method's name for each."""
    continuous = transitions.action_space.is_continuous
    method = method.for_actions(continuous)
    clones = None
    if method.clones:
        options = {"device": device, "checkpoint": checkpoint, "title": "Learning clean labels"}
        clones, _ = train_with_dropout(transitions, members, method, **options)
    model = Regressor if continuous else actor_classifier
    if not isinstance(method.learner, AdversarialSettings):
        assert clones is not None
        for index, member in enumerate(members):
            yield {"": model(clones.member(index), references, member.seed)}
        return
    assert task is not None
    for group in groups_of(transitions, method, len(members)):
        own = [members[index] for index in group]
        starts = [clones.member(index) for index in group] if clones else None
        steps = len(group) * method.learner.steps
        with (
            open_loop(transitions, own, method, task, starts, device=device) as loop,
            progress_bar("Training online on clean labels", steps) as advance,
        ):
            for _ in loop.rounds(advance):
                if loop.generators.diverged.any():
                    raise UsnError(DIVERGED)
        for slot, (member, opponent) in enumerate(zip(own, loop.opponents.copies, strict=True)):
            yield {
                " actor": model(loop.policies().member(slot), references, member.seed),
                " discriminator": _discriminator_classifier(opponent, references, member.seed),
            }


@torch.no_grad()
def _discriminator_classifier(opponent: Opponent, references: Rows, seed: int) -> Classifier:
    """Class 1 is `demonstrated`, which every row claims, so the loss is the adversarial one."""
    scorer, agent = opponent.discriminator.scorer, opponent.agent

    def read(own: Rows) -> tuple[Tensor, Tensor]:
        features = replace(agent, **vars(own)).map(scorer.features).cpu()
        return features, torch.ones(len(own.rows), dtype=torch.int64)

    demonstrated, ones = read(references)
    labels = torch.cat([ones, torch.zeros(len(agent.rows), dtype=torch.int64)])
    nuq = NUQ(torch.cat([demonstrated, agent.map(scorer.features).cpu()]), labels, 2)
    weight, bias = (torch.cat([0 * t, t]).cpu() for t in scorer.last_layer())
    return Classifier(read, weight, bias, nuq, seed)
