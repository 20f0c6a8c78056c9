"""Section 3.2: how a clean-label model's loss and calibration errors move with the noise rate."""

from collections.abc import Sequence
from itertools import product
from typing import get_args

import numpy as np
import pandas as pd
import torch
from scipy import stats

from usn.analysis.statistics import estimate_columns
from usn.checkpoints import Checkpoint
from usn.config.methods import MethodSettings, TrainingSettings
from usn.config.noise import NoiseKind, NoiseSettings
from usn.config.objectives import CalibrationKind
from usn.config.study import CorrelationSettings
from usn.demonstrations.value import Demonstrations
from usn.errors import UsnError
from usn.learners.data import Member, Transitions
from usn.learners.training import train_stack
from usn.noise.corruption import corrupt_actions
from usn.uncertainty.calibration import calibration_error

HELD_OUT_SHARE = 0.2


def measure_against_noise(
    demonstrations: Demonstrations,
    kinds: Sequence[NoiseKind],
    settings: CorrelationSettings,
    noise: NoiseSettings,
    training: TrainingSettings,
    device: str = "auto",
    checkpoint: Checkpoint | None = None,
) -> pd.DataFrame:
    """Clone the first four fifths of the rows; measure on the rest, with their labels corrupted."""
    if len(demonstrations) < 5:
        raise UsnError(f"the correlation study needs 5 rows or more; got {len(demonstrations)}.")
    split = int((1 - HELD_OUT_SHARE) * len(demonstrations))
    transitions = Transitions.of(demonstrations)
    members = [Member(seed, demonstrations.actions, np.arange(split)) for seed in settings.seeds]
    method = MethodSettings(training=training)
    clones = train_stack(
        transitions,
        members,
        method,
        device=device,
        checkpoint=checkpoint,
        title="Cloning clean labels",
    )

    rows = []
    for index, seed in enumerate(settings.seeds):
        if clones.policies.has_diverged(index):
            raise UsnError("the clean-label clone diverged. Lower training.learning_rate.")
        held_out = transitions.observations[split:]
        probabilities = torch.from_numpy(clones.policies.member(index).probabilities(held_out))
        for kind, rate in product(kinds, settings.rates):
            labels = corrupt_actions(
                held_out,
                demonstrations.actions[split:],
                n_actions=demonstrations.n_actions,
                kind=kind,
                rate=rate,
                seed=seed,
                episodes=demonstrations.episodes[split:],
                **noise.model_dump(),
            )
            measures = _measures(probabilities, torch.from_numpy(labels))
            rows += [(kind, rate, seed, name, value) for name, value in measures.items()]
    return pd.DataFrame(rows, columns=["noise", "rate", "seed", "measure", "value"])


def correlate(measurements: pd.DataFrame) -> pd.DataFrame:
    """Each measure against the rate and the loss: a coefficient per seed, then their estimate."""
    rows = []
    for (task, noise), panel in measurements.groupby(["task", "noise"], sort=False):
        wide = panel.pivot(index=["seed", "rate"], columns="measure", values="value")
        by_seed = [curve for _, curve in wide.reset_index().groupby("seed")]
        for measure, against in product(panel["measure"].unique(), ("rate", "loss")):
            if measure == against:
                continue
            row = {"task": task, "noise": noise, "measure": measure, "against": against}
            varying = [c for c in by_seed if c[[measure, against]].nunique().min() > 1]
            for name, test in [("pearson", stats.pearsonr), ("spearman", stats.spearmanr)]:
                coefficients = [test(c[measure], c[against]).statistic for c in varying]
                row |= estimate_columns(name, coefficients)
            rows.append(row)
    return pd.DataFrame(rows)


def _measures(probabilities: torch.Tensor, labels: torch.Tensor) -> dict[str, float]:
    smallest = torch.finfo(probabilities.dtype).tiny
    loss = torch.nn.functional.nll_loss(probabilities.clamp(min=smallest).log(), labels)
    errors = {k: calibration_error(probabilities, labels, k) for k in get_args(CalibrationKind)}
    return {name: float(value) for name, value in {"loss": loss, **errors}.items()}
