"""Training the models that are measured, on clean labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from usn.analysis.correlation.classifiers import (
    DROPOUT,
    Classifier,
    Rows,
    actor_classifier,
)
from usn.checkpoints import Checkpoint
from usn.config.adversarial import AdversarialSettings
from usn.config.methods import MethodSettings
from usn.config.tasks import EnvironmentSettings
from usn.errors import UsnError
from usn.learners.adversarial.contest import SCORING_ROWS, Contest
from usn.learners.adversarial.pairs import PairSource
from usn.learners.adversarial.training import open_contest
from usn.learners.data import Member, Transitions
from usn.learners.policy import Policy, PolicyStack
from usn.learners.training import train_stack
from usn.progress import progress_bar
from usn.uncertainty import NUQ


def train_with_dropout(
    transitions: Transitions, members: Sequence[Member], method: MethodSettings, **options: Any
) -> tuple[PolicyStack, pd.DataFrame]:
    """MC dropout and BALD presume a model that was trained with dropout."""
    trained = train_stack(
        transitions, members, method.with_training({"dropout": DROPOUT}), **options
    )
    if any(map(trained.policies.has_diverged, range(len(members)))):
        raise UsnError("a model of the correlation study diverged. Lower training.learning_rate.")
    return trained.policies, trained.curves


def clean_classifiers(
    transitions: Transitions,
    members: Sequence[Member],
    references: Rows,
    method: MethodSettings,
    environment: EnvironmentSettings | None,
    device: str,
    checkpoint: Checkpoint | None,
) -> Iterator[tuple[str, Classifier]]:
    """Each member's classifiers, with what to add to the method's name for each."""
    clones, _ = train_with_dropout(
        transitions,
        members,
        method,
        device=device,
        checkpoint=checkpoint,
        title="Learning clean labels",
    )
    online = method.learner if isinstance(method.learner, AdversarialSettings) else None
    for index, member in enumerate(members):
        clone = clones.member(index)
        if online is None or environment is None:
            yield "", actor_classifier(clone, references, member.seed)
            continue
        with (
            open_contest(transitions, member, method, environment, device=device) as contest,
            progress_bar("Training online on clean labels", online.steps) as advance,
        ):
            if method.clones:
                contest.generator.start_from(clone.tensors)
            while (before := contest.steps) < online.steps:
                contest.play_round()
                advance(contest.steps - before)
        actor = Policy(clone.description, contest.generator.policy_tensors())
        yield " actor", actor_classifier(actor, references, member.seed)
        yield " discriminator", _discriminator_classifier(contest, references, member.seed)


@torch.no_grad()
def _discriminator_classifier(contest: Contest, references: Rows, seed: int) -> Classifier:
    """Class 1 is `demonstrated`, which every row claims, so the loss is the adversarial one."""
    scorer, agent = contest.discriminator.scorer, contest.last_rollout

    @torch.no_grad()
    def embed(pairs: PairSource) -> Tensor:
        pieces = np.array_split(pairs.rows, 1 + len(pairs.rows) // SCORING_ROWS)
        return torch.cat([scorer.features(*pairs.at(rows)).cpu() for rows in pieces])

    def read(own: Rows) -> tuple[Tensor, Tensor]:
        return embed(replace(agent, **vars(own))), torch.ones(len(own.rows), dtype=torch.int64)

    demonstrated, ones = read(references)
    labels = torch.cat([ones, torch.zeros(len(agent.rows), dtype=torch.int64)])
    nuq = NUQ(torch.cat([demonstrated, embed(agent)]), labels, 2)
    weight, bias = (torch.cat([0 * t, t]).cpu() for t in (scorer.head.weight, scorer.head.bias))
    return Classifier(read, weight, bias, nuq, seed)
