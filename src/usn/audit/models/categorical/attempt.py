"""One attempt at a sample's true actions, under one way of naming the effects."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from usn.audit import trust
from usn.audit.models.categorical import checks, explaining, findings, posterior, readers, regimes
from usn.audit.models.categorical.explaining import SETTLED, Explanation, training_set
from usn.audit.models.categorical.features import Features
from usn.audit.models.categorical.fitting import FoldModels, Guidance, fit
from usn.audit.models.categorical.region import Region, find_region
from usn.audit.models.categorical.uniform_rate import explains_better, guess_under_uniform_rate
from usn.audit.options import Options
from usn.audit.sampling import NO_LABEL
from usn.audit.trust import BARELY_PREDICTED, WELL_PREDICTED, Grade, Reliability, worst
from usn.runtime.seeds import random_stream

NOTABLE_STALENESS = 0.1
NEAR_ONE_HALF = 0.35
# The share of its errors of which a model is sure enough to overrule a label, with room to spare.
# A weak one follows the demonstrator's habits, and is as sure where they were broken.
SURE_MISTAKES, SURE_MISTAKES_IF_WEAK = 0.15, 0.5


@dataclass(frozen=True)
class Obstacle:
    """Why no label can be judged."""

    reason: str
    shared_lag: int = 0


@dataclass(frozen=True, eq=False)
class Attempt:
    """A fitted model, and its explanation of some rows.

    Attributes:
        is_guided: whether any row's action was known.
        is_named: whether those rows, and not the labels, gave the effects their names.
        false_actions: labels that are only ever mistakes.
        lookalikes: pairs of actions whose effects do not tell them apart.
    """

    features: Features
    found: Explanation
    options: Options
    is_guided: bool
    is_named: bool
    false_actions: list[int]
    lookalikes: list[tuple[int, int]]
    region: Region | None
    notes: list[str]

    def applied_to(self, features: Features) -> "Attempt":
        """No member has seen these rows, so any may judge them."""
        features = features.without(self.false_actions)
        folds = np.arange(len(features.labels)) % (self.found.models.folds.max() + 1)
        models = replace(self.found.models, folds=folds)
        found = explaining.explain_like(self.found, features, models, self.options.seed)
        return replace(self, features=features, found=found, notes=[])

    @cached_property
    def in_sample(self) -> np.ndarray:
        return self.found.models.in_sample(self.features.examples(self.features.labels))

    @cached_property
    def posterior(self) -> np.ndarray:
        """(N, K) the probability of each row's true action."""
        features, found = self.features, self.found
        if features.encoder.are_effects:
            chances, notes = posterior.over_sequences(features, found, self.in_sample, self.options)
        else:
            chances, notes = posterior.row_by_row(features, found.models)
        if not self.is_named and len(found.judged_rows):
            posterior.defer_to_labels(chances, features, found, self.is_weak)
        for pair in self.lookalikes:
            is_of_pair = np.isin(features.labels, pair)
            labels = np.where(is_of_pair, features.labels, found.alignment.unstuck_labels)
            posterior.merge_lookalikes(chances, labels, pair)
        if self.lookalikes:
            names = features.recorded.label_names
            notes.append(findings.lookalikes([(names[a], names[b]) for a, b in self.lookalikes]))
        self.notes.extend(notes)
        return chances

    @cached_property
    def predictability(self) -> float:
        return trust.predictability(self.found.chain.probabilities[self.features.rows])

    @property
    def is_weak(self) -> bool:
        """Whether it often has to guess. On images and RAM many actions leave no trace."""
        return not self.features.encoder.are_effects or self.predictability < WELL_PREDICTED

    @cached_property
    def sure_mistakes(self) -> float:
        """The share of right labels that it may overrule. It never does so for a lookalike."""
        chances = self.found.chain.probabilities[self.features.rows]
        choices = chances.argmax(axis=1)
        for pair in self.lookalikes:
            posterior.merge_lookalikes(chances, choices, pair)
        share = SURE_MISTAKES_IF_WEAK if self.is_weak else SURE_MISTAKES
        return share * (1 - trust.predictability(chances))

    def error_rates(self, noise: float) -> tuple[float, float]:
        """The estimated share of wrong labels, and the model's own share of errors.

        Calibration can lay a weak reader's errors to the labels, since both explain a
        disagreement. So the readers' raw answers bound both.
        """
        if self.features.encoder.are_effects or self.is_named:
            return noise, self.sure_mistakes
        as_read = self.features.as_read
        own_errors = max(self.sure_mistakes, readers.fewest_own_errors(as_read))
        return min(noise, readers.most_noise(as_read)), own_errors

    def _is_borne_out(self) -> bool:
        """Images must pass the harder test, since whole sets of actions can look alike on them."""
        if self.features.recorded.observation_space.is_ram:
            return readers.bear_out_a_label(self.features.as_read)
        return readers.bear_out_most_rows(self.features.as_read)

    def grade(self) -> Grade:
        features, chain, reasons = self.features, self.found.chain, []
        reliability: Reliability = "limited"
        # However few rows of images or RAM show their action, those are worth repairing.
        if features.encoder.are_effects:
            if self.predictability >= WELL_PREDICTED:
                reliability = "good"
            else:
                reliability = "limited" if self.predictability >= BARELY_PREDICTED else "poor"
                reasons.append(findings.hard_to_predict(self.predictability, reliability == "poor"))
        elif not self.is_guided and not self._is_borne_out():
            return Grade("poor", [findings.NOT_BORNE_OUT])
        if chain.staleness > NOTABLE_STALENESS and reliability == "good":
            reasons.append(findings.lagging(chain.staleness))
        is_near_half = not self.is_guided and chain.scattered_rate > NEAR_ONE_HALF
        if is_near_half:
            reasons.append(findings.NEAR_ONE_HALF)
        is_weaker = features.uses_window or not features.has_effects
        if is_near_half or is_weaker or self.region or self.options.assume_uniform_rate:
            reliability = worst(reliability, "limited")
        return Grade(reliability, reasons)


def attempt(features: Features, guidance: Guidance, options: Options) -> Attempt | Obstacle:
    seed, notes, false, rough = options.seed, list[str](), list[int](), None
    if guidance.start is None and not options.assume_uniform_rate:
        false = features.encoder.false_actions(features.examples(features.labels))
        # A trusted row proves that its action is real.
        if false := [action for action in false if action not in guidance.known.actions]:
            notes.append(findings.false_actions([features.recorded.label_names[a] for a in false]))
        features = features.without(false)
        guidance = replace(guidance, known=features.encoder.without(guidance.known, false))
        if features.shows_effects and (rough := explaining.explain_roughly(features, seed)) is None:
            return Obstacle(findings.HALF_IN_STEP)
    alignment = explaining.first_guess(features) if rough is None else rough.alignment
    if lag := regimes.shared_lag(alignment):
        return Obstacle(findings.out_of_step(lag, options.shift - options.latency), lag)

    # Spans and episodes with faults leave fewer and harder rows, which need the whole training.
    is_plain = (alignment.labels != features.labels).mean() < SETTLED
    warm = rough.models if rough and is_plain else None
    models = fit(features, training_set(features, rough), guidance, seed, warm)
    if options.assume_uniform_rate:
        guidance, models = _rename_by_assumption(features, guidance, models, seed)
        is_renamed = guidance.start is not None
        notes.append(findings.NAMED_BY_ASSUMPTION if is_renamed else findings.TAKEN_AT_THEIR_WORD)
    found = explaining.explain(features, models, alignment, seed).without_doubtful_lags()

    lookalikes = _find_lookalikes(features, found, seed) if guidance.start is None else []
    if isinstance(lookalikes, Obstacle):
        return lookalikes
    region = find_region(features, found.choices, random_stream(seed, "region")) if rough else None
    is_named = guidance.start is not None
    is_guided = is_named or len(guidance.known) > 0
    return Attempt(features, found, options, is_guided, is_named, false, lookalikes, region, notes)


def _find_lookalikes(
    features: Features, found: Explanation, seed: int
) -> list[tuple[int, int]] | Obstacle:
    rows, n_actions = found.judged_rows, features.n_actions
    labels, choices = found.alignment.labels[rows], found.choices[rows]
    if not checks.beats_chance(choices, labels, n_actions):
        return Obstacle(findings.NOTHING_TO_LEARN)
    if not features.shows_effects:
        return []
    aligned, stream = features.examples(found.alignment.labels)[rows], random_stream(seed, "checks")
    pairs = checks.find_lookalikes(aligned, choices, features.state_size, n_actions, stream)
    are_all = pairs and len(pairs) == math.comb(len(np.unique(labels)), 2)
    return Obstacle(findings.NO_EFFECTS) if are_all else pairs


def _rename_by_assumption(
    features: Features, guidance: Guidance, by_majority: FoldModels, seed: int
) -> tuple[Guidance, FoldModels]:
    """A fit under a uniform noise rate, if it explains the labels better than the majority."""
    rows = features.rows[features.labels[features.rows] != NO_LABEL]
    recorded = features.examples(features.labels.clip(min=0))
    start = guess_under_uniform_rate(recorded[rows], features.state_size, features.n_actions, seed)
    if start is not None:
        assumed = replace(guidance, start=start)
        models = fit(features, training_set(features, None), assumed, seed)
        if explains_better(models, by_majority, recorded, rows):
            return assumed, models
    return guidance, by_majority
