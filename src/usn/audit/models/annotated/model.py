"""The action model of labels that are few, or that several annotators gave."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from usn.audit import trust
from usn.audit.batches import Batch
from usn.audit.models.annotated import findings
from usn.audit.models.annotated.annotators import Annotators, dawid_skene
from usn.audit.models.annotated.labeller import FOLDS, Labeller, Labelling
from usn.audit.models.base import ActionModel
from usn.audit.models.categorical.checks import beats_chance
from usn.audit.models.categorical.evidence import LabelEvidence
from usn.audit.models.categorical.features import Features, Reader
from usn.audit.models.categorical.findings import NO_NEXT_STATES, hard_to_predict
from usn.audit.models.categorical.gaps import find_gaps
from usn.audit.options import Options
from usn.audit.sampling import FEWEST_ROWS, NO_LABEL
from usn.errors import UsnError
from usn.runtime.seeds import random_stream

FEWEST_LABELS = 2 * FOLDS
MOST_CONFUSION_CELLS = 50_000_000


class AnnotatedModel(ActionModel):
    """It takes the labels to be in step, so it looks for no lag, stuck span or swap."""

    def __init__(self, sample: Batch, options: Options) -> None:
        super().__init__(sample, options)
        recorded, self._votes = sample.recorded, _votes_of(sample)
        self._check_options()
        size, self._stream = recorded.n_actions, random_stream(options.seed, "audit", "annotated")
        self.confusion = np.zeros((size, size))
        self._counts = Annotators.presumed(self._votes.shape[1], size).counts
        self._fit()
        # Each round doubles the answers, and asks where the last one left most doubt.
        while (count := len(self.options.trusted.rows)) < options.rows_to_ask:
            trusted = self.ask(min(max(count, FEWEST_ROWS), options.rows_to_ask - count))
            if len(trusted.rows) == count:
                break
            self.options = replace(options, trusted=trusted)
            self._fit()

    def _fit(self) -> None:
        self._read()
        recorded, self.grade = self.sample.recorded, trust.Grade("poor")
        self._labeller: Labeller | None = None
        self._labelling: Labelling | None = None
        self._annotators = dawid_skene(self._votes, recorded.n_actions)[0]
        taught = self._labels[self._features.rows] if self._features else self._labels[:0]
        if self._features and _are_enough(taught):
            self._labeller = Labeller(self._features, self._votes, self._known, self._stream)
            self._annotators = self._labeller.annotators
            self._labelling = self._labeller.label(self._features, self._votes)
            self._judge(self._features, self._labeller, self._labelling)
        else:
            self.findings.append(findings.too_few(int((self._labels != NO_LABEL).sum())))
        if recorded.annotations:
            self.findings += findings.shared_mistakes(recorded.annotations, self._annotators)
            if self.grade.reliability == "poor":
                self.grade = trust.Grade("limited", [findings.BY_VOTES_ALONE])
            elif self._labelling and (self._known != NO_LABEL).sum() < FEWEST_ROWS:
                actions = self._labelling.posterior.argmax(axis=1)
                if doubt := findings.in_stretches(recorded.annotations, actions):
                    self.grade = trust.Grade("limited", [*self.grade.reasons, doubt])

    def evidence(self, batch: Batch) -> Iterator[LabelEvidence]:
        recorded, votes, size = batch.recorded, _votes_of(batch), len(self.names)
        by_row: dict[str, np.ndarray] = {}
        has_votes = is_shown = (votes != NO_LABEL).any(axis=1)
        if self._labeller and self._labelling and self._features:
            is_sample = batch is self.sample
            features = self._features if is_sample else self._reader.read(batch)
            unaided, posterior = (
                self._labelling if is_sample else self._labeller.label(features, votes)
            )
            gaps = find_gaps(features, posterior.argmax(axis=1), self._stream)
            by_row = {name: np.roll(own, self.options.latency) for name, own in vars(gaps).items()}
            is_shown = has_votes | (features.is_usable & features.has_effects & ~gaps.is_gap)
            by_row["probabilities"] = unaided + np.float32(1e-9)
        else:
            posterior = self._annotators.posterior(votes, np.zeros(1))
        self._counts += Annotators.given(votes, posterior).counts
        guess, is_labelled = posterior.argmax(axis=1), batch.is_labelled
        labels = np.where(is_labelled, recorded.actions, guess)
        self.confusion += [np.bincount(labels, own * is_labelled, size) for own in posterior.T]
        doubts = (1 - posterior[np.arange(len(labels)), labels]).clip(0, 1) * is_labelled
        by_row |= {"guess": guess, "in_sample": guess, "mended": guess, "doubts": doubts}
        by_row |= {
            "certainty": posterior.max(axis=1) * (has_votes | bool(self._labeller)),
            "is_shown": is_shown,
        }
        # A model that has few labels to learn from must see far more errors than its own.
        own_errors = 1 - (self.predictability or 0) + (is_labelled.sum() + 1) ** -0.5
        rates = doubts.mean(), own_errors * is_labelled.mean() * (not recorded.annotations)
        shared: Any = {"rates": rates, "excess_errors": (rates[0] - rates[1]) * len(labels)}
        for start, stop in pairwise([*recorded.first_rows.tolist(), len(labels)]):
            parts: Any = {name: values[start:stop] for name, values in by_row.items()}
            yield replace(LabelEvidence.none(labels[start:stop], size), **parts, **shared)

    def differ(self, actions: np.ndarray, answers: np.ndarray) -> np.ndarray:
        return actions != answers

    def transitions(self) -> tuple[np.ndarray, np.ndarray]:
        if (features := self._features) is None:  # Images, which only labels can teach it to read.
            rows = np.arange(len(self._labels))
            return rows, rows[:, None] / len(rows)
        is_open = features.is_usable & (self._labels == NO_LABEL)
        rows = np.flatnonzero(is_open) if is_open.sum() >= FEWEST_ROWS else features.rows
        # As ranks, or crashes and other rare extremes would take most of the proposals.
        return rows, stats.rankdata(features.values[rows], axis=0)

    def worth(self, rows: np.ndarray) -> np.ndarray | None:
        if self._labelling is None:
            return None
        doubts = 1 - self._labelling.posterior[rows].max(axis=1)
        # A model can be sure and wrong, so any row may be asked for.
        return doubts + doubts.mean() / 10 + 1e-9

    def annotator_table(self) -> pd.DataFrame | None:
        given = self.sample.recorded.annotations
        return given and findings.annotator_table(
            given.annotators, self._counts, self.sample.recorded.label_names
        )

    def _check_options(self) -> None:
        if self.options.probe_steps or self.options.assume_uniform_rate:
            raise UsnError(
                "a probe or a uniform noise rate needs one label on most steps. Give trusted rows, "
                "such as a filled-in to_check.csv."
            )
        size, n_annotators = self.sample.recorded.n_actions, self._votes.shape[1]
        if size**2 * n_annotators > MOST_CONFUSION_CELLS:
            raise UsnError(
                f"{n_annotators:,} annotators of {size:,} actions are too many to weigh. "
                "Leave some out."
            )

    def _read(self) -> None:
        """How the transitions are read depends on the labels, trusted ones among them."""
        sample, trusted = self.sample, self.options.trusted
        self._known = np.full(len(sample.rows), NO_LABEL)
        _, at, given = np.intersect1d(sample.rows, trusted.rows, return_indices=True)
        self._known[at] = trusted.actions[given]
        votes = sample.recorded.annotations
        labels = votes.majority(self._stream) if votes else self._votes[:, 0]
        self._labels = labels = np.where(self._known != NO_LABEL, self._known, labels)
        self._features: Features | None = None
        self.findings = []
        if sample.recorded.observation_space.is_raw and (labels != NO_LABEL).sum() < FEWEST_ROWS:
            return
        recorded = replace(sample.recorded, actions=labels.clip(min=0))
        batch = replace(sample, recorded=recorded, is_labelled=labels != NO_LABEL)
        self._reader = Reader(batch, self.options.latency, True, self.options.seed)
        self._features, self.copies = self._reader.sample, self._reader.leaks
        self.findings = [
            *self._reader.findings,
            *[NO_NEXT_STATES] * (not self._features.has_effects),
        ]

    def _judge(self, features: Features, labeller: Labeller, labelling: Labelling) -> None:
        """Grade it by what it makes of labels that it has not seen."""
        rows, given = labeller.rows, labeller.by_votes()
        choices, labels = labelling.unaided[rows].argmax(axis=1), given[rows].argmax(axis=1)
        self.predictability = share = trust.predictability(labelling.unaided[features.rows])
        if not self.sample.recorded.annotations:
            self.findings.append(findings.held_out(int((choices == labels).sum()), len(rows)))
        if share < trust.BARELY_PREDICTED or not beats_chance(choices, labels, len(self.names)):
            self.grade = trust.Grade("poor", [findings.NOT_SHOWN])
            return
        uses = np.bincount(labels, minlength=len(self.names))
        reasons = [hard_to_predict(share, False)] * (share < trust.WELL_PREDICTED)
        if rare := [name for name, count in zip(self.names, uses, strict=True) if count < FOLDS]:
            reasons.append(findings.seldom_labelled(rare))
        is_weaker = reasons or len(rows) < 3 * FEWEST_ROWS or not features.shows_effects
        self.grade = trust.Grade("limited" if is_weaker else "good", reasons)


def _votes_of(batch: Batch) -> np.ndarray:
    """(n, A). Without annotators, the recorded labels are those of one."""
    if batch.recorded.annotations:
        return batch.recorded.annotations.labels
    return np.where(batch.is_labelled, batch.recorded.actions.astype(np.int64), NO_LABEL)[:, None]


def _are_enough(labels: np.ndarray) -> bool:
    given = labels[labels != NO_LABEL]
    return len(given) >= FEWEST_LABELS and bool(np.ptp(given))
