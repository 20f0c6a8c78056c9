"""What the paper assumes: that a model trained on noisy labels can point at the wrong ones."""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import roc_auc_score
from torch import Tensor

from usn.analysis.correlation.classifiers import Rows, actor_classifier
from usn.analysis.correlation.clean_models import train_with_dropout
from usn.config.methods import MethodSettings
from usn.config.objectives import USNSettings
from usn.config.study import CorrelationSettings
from usn.data.value import Demonstrations
from usn.learners.batches import BatchSource
from usn.learners.cloning import Cloning
from usn.learners.data import Member, Transitions
from usn.noise.base import Noise
from usn.noise.recordings import corrupt_recording
from usn.objectives.usn import largest_share
from usn.runtime.checkpoints import Checkpoint
from usn.runtime.seeds import random_stream

WATCHED_BATCHES = 8


def detect_wrong_labels(
    demonstrations: Demonstrations,
    settings: CorrelationSettings,
    noises: Mapping[str, Noise],
    method: MethodSettings,
    device: str = "auto",
    checkpoint: Checkpoint | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each score's AUROC after training, and what USN selected on the way, for each cell."""
    demonstrations.action_space.require_discrete("correlation.detection_rates")
    data, truth = demonstrations, demonstrations.actions
    cells = pd.DataFrame(
        product(noises, settings.detection_rates, settings.seeds), columns=["noise", "rate", "seed"]
    )
    members = [
        Member(seed, corrupt_recording(data, noises[kind], rate, seed))
        for kind, rate, seed in cells.itertuples(index=False)
    ]
    watch = SelectionWatch(members, truth, method.training.batch_size)
    policies, curves = train_with_dropout(
        Transitions.of(data),
        members,
        method,
        device=device,
        checkpoint=checkpoint,
        title="Learning noisy labels",
        watch=watch,
    )

    aurocs = []
    for index, member in enumerate(members):
        shuffled = random_stream(member.seed, "detection").permutation(len(data))
        # NUQ's references are other rows, or each row would vote for its own label.
        scored, references = (
            Rows(data.states, member.actions, rows)
            for rows in np.array_split(shuffled[: 2 * settings.rows], 2)
        )
        scores = actor_classifier(policies.member(index), references, member.seed).row_scores(
            scored
        )
        is_wrong = (member.actions != truth)[scored.rows]
        has_both = 0 < is_wrong.mean() < 1
        aurocs.append(
            {k: roc_auc_score(is_wrong, s) if has_both else np.nan for k, s in scores.items()}
        )
    selection = curves[
        ["member", "update", "selected_share", "wrong_share", "wrong_among_selected"]
    ]
    return cells.join(pd.DataFrame(aurocs)), cells.merge(
        selection, left_index=True, right_on="member"
    ).drop(columns="member")


class SelectionWatch:
    """Repeats USN's selection on a few fixed batches, beside the truth that the learner lacks."""

    def __init__(self, members: Sequence[Member], truth: np.ndarray, batch_size: int) -> None:
        shape = (WATCHED_BATCHES, batch_size)
        drawn = [random_stream(m.seed, "watched").integers(len(truth), size=shape) for m in members]
        labels = np.stack([m.actions[rows] for m, rows in zip(members, drawn, strict=True)], axis=1)
        self._rows = np.stack(drawn, axis=1)  # (batches, members, B)
        self._labels = torch.from_numpy(labels)
        self._is_wrong = torch.from_numpy(labels != truth[self._rows]).float()

    @torch.no_grad()
    def __call__(self, learner: Cloning, source: BatchSource) -> dict[str, Tensor]:
        objective = learner.objective
        assert isinstance(objective, USNSettings)
        logits = torch.stack([learner.logits(source.observations(r)).cpu() for r in self._rows])
        share = objective(logits, self._labels).terms["selected_share"]
        selected = largest_share(objective.sample_losses(logits, self._labels), share)
        return {
            "wrong_share": self._is_wrong.mean((0, 2)),
            "wrong_among_selected": (selected * self._is_wrong).sum((0, 2)) / selected.sum((0, 2)),
        }
