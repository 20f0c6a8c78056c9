"""A small network for the channels that no linear model explains, as with a dead zone."""

import math

import numpy as np
import torch
from torch.nn import functional

from usn.audit.continuous.lessons import Lessons
from usn.audit.continuous.motion import Motion
from usn.audit.continuous.ridge import ROWS_AT_ONCE
from usn.policies.stacked import StackedMLP

OFFSETS = (-1, 1, 2, 6)
HIDDEN = (64, 64)
UPDATES, BATCH, LEARNING_RATE = 1000, 192, 1e-2
# The loss is absolute beyond this error, so that the network learns what most episodes do.
SQUARED_WITHIN = 0.02


def predict_by_network(
    motion: Motion,
    lessons: Lessons,
    linear: np.ndarray,
    folds: np.ndarray,
    stream: np.random.Generator,
) -> np.ndarray:
    """(N, C) out of fold. It sees the (N, C) linear predictions, and learns what they miss."""

    def raw_features(rows: np.ndarray) -> np.ndarray:
        return np.hstack([motion.window(rows, OFFSETS), linear[rows]])

    sample = raw_features(lessons.rows)
    centre = np.median(sample[::8], axis=0)
    scale = np.abs(sample - centre).mean(axis=0)
    scale = np.where(scale > 1e-6 * np.abs(centre), 2 * scale, np.inf).astype(np.float32)

    def squashed(features: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(np.arcsinh((features - centre) / scale))

    features = squashed(sample)
    targets = torch.from_numpy(lessons.targets - linear[lessons.rows])
    n_folds = folds.max() + 1
    own_rows = [np.flatnonzero(lessons.folds != fold) for fold in range(n_folds)]
    sizes = (features.shape[1], *HIDDEN, targets.shape[1])
    network = StackedMLP(sizes, stream.integers(2**32, size=n_folds).tolist(), "audit")
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    for update in range(UPDATES):
        rows = torch.from_numpy(np.stack([stream.choice(own, BATCH) for own in own_rows]))
        loss = functional.smooth_l1_loss(
            network(features[rows].mT), targets[rows].mT, beta=SQUARED_WITHIN
        )
        rate = LEARNING_RATE * (1 + math.cos(math.pi * update / UPDATES)) / 2
        optimiser.param_groups[0]["lr"] = rate
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    predicted = linear.copy()
    by_fold = [np.flatnonzero(folds == fold) for fold in range(n_folds)]
    longest = max(map(len, by_fold))
    padded = np.stack([np.resize(own, longest) for own in by_fold])
    with torch.no_grad():
        for piece in np.array_split(padded, 1 + padded.size // ROWS_AT_ONCE, axis=1):
            inputs = squashed(raw_features(piece.ravel())).unflatten(0, piece.shape)
            predicted[piece] = linear[piece] + network(inputs.mT).mT.numpy()
    return predicted
