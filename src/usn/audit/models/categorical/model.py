"""The action model of labels."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import stats

from usn.audit import trust
from usn.audit.batches import Batch
from usn.audit.models.base import ActionModel
from usn.audit.models.categorical import checks, findings
from usn.audit.models.categorical.attempt import NEAR_ONE_HALF, Attempt, Obstacle, attempt
from usn.audit.models.categorical.evidence import MOST_SURPRISE, LabelEvidence
from usn.audit.models.categorical.examples import Examples
from usn.audit.models.categorical.features import Reader, has_next_states
from usn.audit.models.categorical.fitting import Guidance, count_folds
from usn.audit.models.categorical.probing import fit_probe, probe_effects
from usn.audit.options import Options
from usn.audit.sampling import FEWEST_ROWS, NO_LABEL, split_into_folds
from usn.audit.thresholds import FALSE_ALARM_RATE
from usn.errors import UsnError
from usn.runtime.seeds import random_stream


class CategoricalModel(ActionModel):
    def __init__(self, sample: Batch, options: Options) -> None:
        super().__init__(sample, options)
        self._check_options()
        self._reader = Reader(sample, options.latency, not options.probe_steps, options.seed)
        self._features, self.copies = self._reader.sample, self._reader.leaks
        self.confusion = np.zeros((sample.recorded.n_actions,) * 2)
        if options.rows_to_ask:
            self.options = replace(options, trusted=self.ask(options.rows_to_ask))
        self.findings += self._notes_on_the_data()
        self._attempt = found = self._best_attempt()
        if isinstance(found, Obstacle):
            self.findings.append(found.reason)
            return
        stream = random_stream(options.seed, "audit", "actor")
        is_random = checks.looks_random(found.features, found.posterior.argmax(axis=1), stream)
        self.findings += [*found.notes, findings.RANDOM_ACTOR] if is_random else found.notes
        self.grade, self.predictability = found.grade(), found.predictability
        if findings.TAUGHT in found.notes:
            self.grade = trust.Grade(trust.worst(self.grade[0], "limited"), self.grade.reasons)

    def evidence(self, batch: Batch) -> Iterator[LabelEvidence]:
        labels, own = batch.recorded.actions.astype(np.int64), self._attempt
        edges = pairwise([*batch.recorded.first_rows.tolist(), len(labels)])
        if isinstance(own, Obstacle):
            np.add.at(self.confusion, (labels, labels), batch.is_labelled)
            for start, stop in edges:
                yield LabelEvidence.none(labels[start:stop], len(self.names), own.shared_lag)
            return
        own = own if batch is self.sample else own.applied_to(self._reader.read(batch))
        posterior, found, alignment = own.posterior, own.found, own.found.alignment
        counted = posterior.T * batch.is_labelled
        self.confusion += [np.bincount(labels, column, len(self.names)) for column in counted]
        guess, chain = posterior.argmax(axis=1), found.chain
        # Under a latency, each row was judged by a later transition.
        latency = self.options.latency
        by_row = {name: np.roll(values, latency) for name, values in vars(found.gaps).items()}
        by_row |= {
            "actions": np.where(batch.is_labelled, labels, guess),
            "guess": guess,
            "probabilities": chain.blurred().probabilities,
            "doubts": (1 - posterior[np.arange(len(labels)), labels]).clip(0, 1)
            * batch.is_labelled,
            "certainty": posterior.max(axis=1),
            "is_shown": own.features.is_usable & own.features.has_effects & ~found.gaps.is_gap,
            "lags": alignment.lags,
            "is_stuck": alignment.is_stuck,
            "aligned": alignment.labels,
            "renamed": alignment.renamed,
            "in_sample": np.where(own.features.is_usable, own.in_sample.argmax(axis=1), guess),
            "mended": own.region.mended(own.features, guess) if own.region else guess,
        }
        stale = chain.staleness * np.count_nonzero(np.diff(guess)) / len(guess)
        rates = own.error_rates(chain.scattered_rate + stale)
        excess = (rates[0] - rates[1]) * len(labels)
        shared: Any = {"region": own.region, "has_effects": own.features.has_effects}
        is_denied, is_odd = guess != by_row["actions"], by_row["surprises"] > MOST_SURPRISE
        shared["is_often_stuck"] = np.mean(is_denied & alignment.is_stuck) > 1 - own.predictability
        # A logger's faults are no commoner in a crash, so an excess there is the model's doing.
        expected = is_odd.sum() * is_denied[~is_odd].mean()
        shared["errs_when_surprised"] = is_denied[is_odd].sum() + FEWEST_ROWS > 1.5 * expected
        for start, stop in edges:
            parts: Any = {name: values[start:stop] for name, values in by_row.items()}
            yield LabelEvidence(**parts, rates=rates, excess_errors=excess, **shared)

    def differ(self, actions: np.ndarray, answers: np.ndarray) -> np.ndarray:
        return actions != answers

    def transitions(self) -> tuple[np.ndarray, np.ndarray]:
        return self._features.rows, self._features.values[self._features.rows]

    def _check_options(self) -> None:
        recorded, options = self.sample.recorded, self.options
        if options.probe is not None and options.probe_steps:
            fit_probe(options.probe, recorded)
            if not has_next_states(recorded):
                raise UsnError("a probe needs next states, and this data has too few. Drop it.")
        if options.assume_uniform_rate and not has_next_states(recorded):
            raise UsnError(
                "assuming a uniform noise rate needs next states, and this data has too few. "
                "Give trusted rows instead."
            )

    def _best_attempt(self) -> Attempt | Obstacle:
        """The labels name the actions, unless a probe does, or trusted rows show otherwise."""
        features, options = self._features, self.options
        if (count := int((features.labels[features.rows] != NO_LABEL).sum())) < FEWEST_ROWS:
            return Obstacle(findings.too_few_rows(count, FEWEST_ROWS))
        if len(self.copies) == features.recorded.observation_size:
            return Obstacle(findings.ONLY_LEAKS)
        usable = self.sample.rows[features.rows]
        _, at, given = np.intersect1d(usable, options.trusted.rows, return_indices=True)
        rows, answers = features.rows[at], options.trusted.actions[given]
        known = Examples.unordered(features.values[rows], answers)
        if options.probe is not None and options.probe_steps:
            task = fit_probe(options.probe, features.recorded)
            steps = features.examples(features.labels)[features.rows]
            known += probe_effects(task, options.probe_steps, steps, features.encoder, options.seed)
        missing = np.setdiff1d(features.recorded.actions, known.actions)

        def by_known_actions(*notes: str) -> Attempt | Obstacle:
            found = attempt(features, Guidance(known, rows, start=known), options)
            if len(missing) and not options.probe_steps:
                notes += (findings.unnamed([features.recorded.label_names[a] for a in missing]),)
            return found if isinstance(found, Obstacle) else replace(found, notes=[*notes])

        def is_misled(found: Attempt | Obstacle) -> bool:
            """Whether trusted rows show that it believes wrong labels, or that it has no view."""
            if isinstance(found, Obstacle):
                return not found.shared_lag and len(rows) >= trust.FEWEST_TO_COUNT
            chances = found.posterior[rows]
            guess, doubts = chances.argmax(axis=1), 1 - chances.max(axis=1)
            believed = ((guess == features.labels[rows]) & (guess != answers)).sum()
            is_refuted = trust.by_misses(guess != answers, doubts) == "poor"
            return is_refuted and believed >= trust.FEWEST_TO_OVERTURN

        # A person picks suspect rows, so only those that we chose can show that most are wrong.
        n_right = (features.labels[rows] == answers).sum()
        are_mostly_wrong = stats.binom.cdf(n_right, len(rows), 1 - NEAR_ONE_HALF) < FALSE_ALARM_RATE
        if options.probe_steps or (options.rows_to_ask and are_mostly_wrong):
            return by_known_actions()
        found = attempt(features, Guidance(known, rows), options)
        if is_misled(found) and (not len(missing) or len(known) >= trust.FEWEST_TO_COUNT):
            taught = by_known_actions(findings.TAUGHT)
            if isinstance(taught, Attempt) and not is_misled(taught):
                return taught
        return found

    def _notes_on_the_data(self) -> list[str]:
        features, notes = self._features, list(self._reader.findings)
        if len(features.rows) < FEWEST_ROWS:
            return notes
        if not features.has_effects:
            notes.append(findings.NO_NEXT_STATES)
        elif not features.shows_effects:
            notes.append(findings.RAW_STATES)
        if not split_into_folds(features.recorded.episodes, count_folds(len(features.labels)))[1]:
            notes.append(findings.BLOCKS)
        return notes
