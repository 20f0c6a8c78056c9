"""Other ways to weigh annotators, which `--env annotators` sets beside the audit's."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier

from usn.audit.models.annotated.annotators import dawid_skene
from usn.audit.models.categorical.encoders import VectorEncoder
from usn.audit.sampling import NO_LABEL, split_into_folds
from usn.data.annotations import Annotations
from usn.data.value import Demonstrations
from usn.errors import UsnError
from usn.learners.data import Transitions
from usn.runtime.seeds import random_stream

FOLDS, ROUNDS = 5, 2


class Consensus(NamedTuple):
    """(N,) labels, with NO_LABEL where there is none; and each annotator's estimated accuracy."""

    labels: np.ndarray
    accuracies: np.ndarray


def by_dawid_skene(recorded: Demonstrations, seed: int) -> Consensus:
    given = _annotations(recorded)
    annotators, posterior = dawid_skene(given.labels, recorded.n_actions)
    labels = np.where(given.has_votes, posterior.argmax(axis=1), NO_LABEL)
    counts = annotators.counts
    return Consensus(labels, np.trace(counts, axis1=1, axis2=2) / counts.sum(axis=(1, 2)))


def by_crowdlab(recorded: Demonstrations, seed: int) -> Consensus:
    """cleanlab's CROWDLAB, given forests on the audit's own features of each transition.

    As its authors advise, they are trained again on its first consensus, and their probabilities
    are calibrated. They label any step that has no vote.
    """
    from cleanlab.multiannotator import get_label_quality_multiannotator

    if recorded.observation_space.is_image:
        raise UsnError("CROWDLAB is given the features of vector states, and these are images.")
    given = _annotations(recorded)
    labels = given.majority(random_stream(seed, "majority"))
    has_votes, (folds, _) = labels != NO_LABEL, split_into_folds(recorded.episodes, FOLDS)
    features = VectorEncoder(Transitions.of(recorded), has_effects=True).encode(recorded)
    votes = pd.DataFrame(given.labels[has_votes]).replace(NO_LABEL, np.nan)
    for _ in range(ROUNDS):
        chances = np.zeros((len(labels), recorded.n_actions))
        for fold in range(FOLDS):
            taught, own = has_votes & (folds != fold), np.flatnonzero(folds == fold)
            forest = ExtraTreesClassifier(50, max_features=0.5, random_state=seed)
            forest.fit(features[taught], labels[taught])
            chances[own[:, None], forest.classes_] = forest.predict_proba(features[own])
        found = get_label_quality_multiannotator(
            votes,
            chances[has_votes],
            calibrate_probs=True,
            return_detailed_quality=False,
            verbose=False,
        )
        labels = chances.argmax(axis=1)
        labels[has_votes] = found["label_quality"]["consensus_label"]
    accuracies = found["annotator_stats"]["agreement_with_consensus"].sort_index()
    return Consensus(labels, accuracies.to_numpy())


def _annotations(recorded: Demonstrations) -> Annotations:
    if recorded.annotations is None:
        raise UsnError("this method weighs several annotators, and these recordings have none.")
    return recorded.annotations


PEERS = {"dawid_skene": by_dawid_skene, "crowdlab": by_crowdlab}
