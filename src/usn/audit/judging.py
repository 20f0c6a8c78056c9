"""The method from start to finish. The audit and the repair differ only in their effort."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from usn.audit import checks, findings
from usn.audit.examples import NO_LABEL, Examples
from usn.audit.features import Features, VectorFeatures
from usn.audit.fitting import FoldModels, Guidance, fit_folds
from usn.audit.folds import split_into_folds
from usn.audit.image_features import ImageFeatures
from usn.audit.limits import check_size
from usn.audit.probing import fit_probe, probe_effects
from usn.audit.uniform_rate import explains_better, guess_under_uniform_rate
from usn.config.tasks import EnvironmentSettings
from usn.demonstrations.value import Demonstrations
from usn.errors import UsnError
from usn.learners.data import Transitions
from usn.runtime.seeds import random_stream

FEWEST_ROWS = 30
# Below this share of right labels among the trusted rows, the labels do not name the actions.
RELIABLE_LABELS = 0.6
NOTABLE_STALENESS = 0.1
NEAR_ONE_HALF = 0.35
STATE_ONLY_UPDATES = 400


@dataclass(frozen=True)
class Effort:
    folds: int
    updates: int


@dataclass(frozen=True, eq=False)
class Extras:
    """What is given besides the noisy file."""

    trusted_rows: np.ndarray
    trusted_actions: np.ndarray
    probe: EnvironmentSettings | None = None
    probe_steps: int = 0
    assume_uniform_rate: bool = False

    def __post_init__(self) -> None:
        if self.probe_steps < 0:
            raise UsnError(f"the probe's steps cannot be negative; got {self.probe_steps}.")
        if self.probe_steps and self.probe is None:
            raise UsnError("probing needs an environment. Name one, or set its steps to 0.")
        if self.assume_uniform_rate and (self.probe_steps or len(self.trusted_rows)):
            raise UsnError(
                "assuming a uniform noise rate stands in for trusted rows or a probe. "
                "Give those alone: they are better evidence."
            )

    def __str__(self) -> str:
        if self.assume_uniform_rate:
            return "the assumption of a uniform noise rate"
        budgets = {"trusted rows": len(self.trusted_rows), "simulator steps": self.probe_steps}
        return " and ".join(f"{n} {name}" for name, n in budgets.items() if n) or "none"


@dataclass(eq=False)
class Verdict:
    """(N, K) chances of each row's true action, and what was found on the way.

    Attributes:
        is_judged: False if a fault of the whole file left the labels as they were.
        before_labels: the judged rows' chances from their transitions alone, where the labels led.
    """

    chances: np.ndarray
    findings: list[str] = field(default_factory=list)
    is_judged: bool = False
    before_labels: np.ndarray | None = None


class Judge:
    """Scores the rows by their transitions, or by their states where there are none."""

    def __init__(self, demonstrations: Demonstrations, effort: Effort, seed: int) -> None:
        check_size(len(demonstrations), demonstrations.n_actions)
        self._demonstrations, self._effort, self._seed = demonstrations, effort, seed
        self._n_actions = demonstrations.n_actions
        self._labels = demonstrations.actions.astype(np.int64)
        self._previous = np.roll(self._labels, 1)
        self._previous[(demonstrations.steps == 0) | (not demonstrations.sequential)] = NO_LABEL

        self._transitions = transitions = Transitions.of(demonstrations)
        with_next = np.flatnonzero(np.asarray(transitions.has_next))
        self._has_effects = len(with_next) >= FEWEST_ROWS
        self.rows = with_next if self._has_effects else np.arange(len(transitions))

    @cached_property
    def _encoder(self) -> Features:
        """On images this takes minutes, so it waits until the arguments have been checked."""
        if not self._transitions.observation_space.is_image:
            return VectorFeatures(self._transitions, self._has_effects)
        if (n_rows := len(self._labels)) < FEWEST_ROWS:
            raise UsnError(f"an audit of images needs {FEWEST_ROWS} rows; got {n_rows}.")
        folds, _ = split_into_folds(self._demonstrations.episodes, self._effort.folds)
        return ImageFeatures(
            self._transitions, self._labels, folds, self._effort.updates, self._seed
        )

    @cached_property
    def features(self) -> np.ndarray:
        return self._encoder.recorded()

    @property
    def _state_size(self) -> int:
        return self._encoder.state_size

    def verdict(self, extras: Extras) -> Verdict:
        certain = np.eye(self._n_actions, dtype=np.float32)
        verdict = Verdict(certain[self._labels])
        if extras.probe is not None and extras.probe_steps:
            self._probed = fit_probe(extras.probe, self._demonstrations)
            if not self._has_effects:
                raise UsnError("a probe needs next states, and this data has too few. Drop it.")
        if extras.assume_uniform_rate and not self._has_effects:
            raise UsnError(
                "assuming a uniform noise rate needs next states, and this data has too few. "
                "Give trusted rows instead."
            )
        if len(self.rows) < FEWEST_ROWS:
            verdict.findings.append(findings.too_few_rows(len(self.rows), FEWEST_ROWS))
        else:
            self._judge(extras, verdict)
        verdict.chances[extras.trusted_rows] = certain[extras.trusted_actions]
        return verdict

    def _judge(self, extras: Extras, verdict: Verdict) -> None:
        everything = Examples(self.features, self._labels, self._previous)
        recorded = everything if len(self.rows) == len(everything) else everything[self.rows]
        episodes = self._demonstrations.episodes[self.rows]
        sizes = self._state_size, self._n_actions
        stream = random_stream(self._seed, "audit", "checks")
        if not self._has_effects:
            verdict.findings.append(findings.NO_NEXT_STATES)
        elif not self._encoder.are_effects:
            verdict.findings.append(findings.FRAMES)
        elif shift := checks.find_shift(recorded, episodes, *sizes, stream):
            verdict.findings.append(findings.out_of_step(shift))
            return

        folds, by_episode = split_into_folds(episodes, self._effort.folds)
        if not by_episode:
            verdict.findings.append(findings.BLOCKS)
        guidance = self._guidance(recorded, extras, verdict)
        if guidance.start is None and not extras.assume_uniform_rate:
            recorded, guidance = self._silence_false_actions(recorded, guidance, verdict)
        models = self._fit(recorded, folds, guidance, self._effort.updates)
        if extras.assume_uniform_rate:
            if renamed := self._rename_by_assumption(recorded, models):
                guidance, models = renamed
            verdict.findings.append(
                findings.NAMED_BY_ASSUMPTION if renamed else findings.TAKEN_AT_THEIR_WORD
            )
        pairs = []
        if guidance.start is None:
            verdict.before_labels = models.from_transitions(recorded)
            choices = verdict.before_labels.argmax(axis=1)
            if checks.holds_nothing_to_learn(choices, recorded.actions, self._n_actions):
                verdict.findings.append(findings.NOTHING_TO_LEARN)
                return
            if self._has_effects and self._encoder.are_effects:
                pairs = checks.find_lookalikes(recorded, choices, *sizes, stream)
            if pairs and len(pairs) == math.comb(len(np.unique(recorded.actions)), 2):
                verdict.findings.append(findings.NO_EFFECTS)
                return

        verdict.is_judged = True
        verdict.chances[self.rows] = models.posterior(recorded)
        if unjudged := len(everything) - len(self.rows):
            if self._encoder.are_effects:
                self._judge_by_state(verdict)
            else:
                verdict.findings.append(findings.some_left_alone(unjudged))
        self._leave_alone(pairs, verdict)
        if (staleness := models.model.stale_chance().mean().item()) > NOTABLE_STALENESS:
            verdict.findings.append(findings.lagging(staleness))
        noise = 1 - verdict.chances[np.arange(len(everything)), self._labels].mean()
        if noise > NEAR_ONE_HALF and guidance.start is None and not len(guidance.known):
            verdict.findings.append(findings.NEAR_ONE_HALF)

    def _guidance(self, recorded: Examples, extras: Extras, verdict: Verdict) -> Guidance:
        usable = np.isin(extras.trusted_rows, self.rows)
        rows, actions = extras.trusted_rows[usable], extras.trusted_actions[usable]
        known = Examples(self.features[rows], actions, self._previous[rows])
        is_right = self._labels[extras.trusted_rows] == extras.trusted_actions
        if len(is_right):
            verdict.findings.append(findings.trusted_disagree((~is_right).sum(), len(is_right)))
        if extras.probe is not None and extras.probe_steps:
            known += probe_effects(
                self._probed,
                extras.probe_steps,
                recorded,
                self._encoder,
                self._seed,
            )
            return Guidance(known, start=known)
        if not len(known) or is_right.mean() >= RELIABLE_LABELS:
            return Guidance(known)
        names = self._demonstrations.label_names
        if missing := [names[a] for a in np.setdiff1d(self._labels, actions)]:
            verdict.findings.append(findings.unnamed(missing))
        return Guidance(known, start=known)

    def _silence_false_actions(
        self, recorded: Examples, guidance: Guidance, verdict: Verdict
    ) -> tuple[Examples, Guidance]:
        # A trusted row proves that its action is real.
        false = [
            a for a in self._encoder.false_actions(recorded) if a not in guidance.known.actions
        ]
        if false:
            names = self._demonstrations.label_names
            verdict.findings.append(findings.false_actions([names[label] for label in false]))
        known = self._encoder.without(guidance.known, false)
        return self._encoder.without(recorded, false), Guidance(known)

    def _rename_by_assumption(
        self, recorded: Examples, by_majority: FoldModels
    ) -> tuple[Guidance, FoldModels] | None:
        """A fit under a uniform noise rate, if it explains the labels better than the majority."""
        start = guess_under_uniform_rate(recorded, self._state_size, self._n_actions, self._seed)
        if start is None:
            return None
        guidance = Guidance(known=recorded[:0], start=start)
        models = self._fit(recorded, by_majority.folds, guidance, self._effort.updates)
        return (guidance, models) if explains_better(models, by_majority, recorded) else None

    def _judge_by_state(self, verdict: Verdict) -> None:
        """Score the rows with no next state by a policy learned from the others' repairs."""
        states = self.features[:, : self._state_size]
        recorded = Examples(states, self._labels, self._previous)
        repaired = Examples(states, verdict.chances.argmax(axis=1), self._previous)[self.rows]
        folds, _ = split_into_folds(self._demonstrations.episodes, 2)
        models = self._fit(recorded, folds, Guidance(repaired, repaired), STATE_ONLY_UPDATES)
        others = np.setdiff1d(np.arange(len(recorded)), self.rows)
        verdict.chances[others] = models.posterior(recorded)[others]
        verdict.findings.append(findings.some_without_next_states(len(others)))

    def _leave_alone(self, pairs: list[tuple[int, int]], verdict: Verdict) -> None:
        """Count a lookalike's chance towards the recorded label."""
        names = self._demonstrations.label_names
        for first, second in pairs:
            verdict.findings.append(findings.lookalikes(names[first], names[second]))
            for label, other in [(first, second), (second, first)]:
                rows = self._labels == label
                verdict.chances[rows, label] += verdict.chances[rows, other]
                verdict.chances[rows, other] = 0

    def _fit(
        self, recorded: Examples, folds: np.ndarray, guidance: Guidance, updates: int
    ) -> FoldModels:
        return fit_folds(
            recorded,
            folds,
            guidance,
            state_size=self._state_size,
            n_actions=self._n_actions,
            updates=updates,
            seed=self._seed,
        )
