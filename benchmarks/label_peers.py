"""cleanlab, which the audit of labels is measured beside."""

import numpy as np
from cleanlab.count import compute_confident_joint
from cleanlab.filter import find_label_issues

from usn.audit.models.categorical.encoders import VectorEncoder
from usn.audit.sampling import split_into_folds
from usn.config.methods import MethodSettings, TrainingSettings
from usn.demonstrations import Demonstrations
from usn.learners.data import Member, Transitions
from usn.learners.training import train_stack

# cleanlab's classifier is the audit's network, on cleanlab's usual five folds.
FOLDS = 5
CLASSIFIER = MethodSettings(
    training=TrainingSettings(
        hidden=(64, 64), updates=1200, batch_size=512, learning_rate=0.01, early_stopping_below=0
    )
)


def run_cleanlab(noisy: Demonstrations, seed: int = 0) -> tuple[np.ndarray, float, np.ndarray]:
    """Its flags and noise estimate, and the probabilities that it was given.

    They come from a cross-entropy classifier of the audit's own features of each transition.
    """
    features = VectorEncoder(Transitions.of(noisy), has_effects=True).encode(noisy)
    folds, _ = split_into_folds(noisy.episodes, FOLDS)
    members = [
        Member(seed * FOLDS + fold, noisy.actions, np.flatnonzero(folds != fold))
        for fold in range(FOLDS)
    ]
    stack = train_stack(
        Transitions.of_states(features, noisy.n_actions), members, CLASSIFIER, device="cpu"
    )
    chances = np.empty((len(noisy), noisy.n_actions))
    for fold in range(FOLDS):
        chances[folds == fold] = stack.policies.member(fold).probabilities(features[folds == fold])
    joint = compute_confident_joint(noisy.actions, chances)
    flagged = find_label_issues(noisy.actions, chances, n_jobs=1)
    return flagged, 1 - np.trace(joint) / joint.sum(), chances
