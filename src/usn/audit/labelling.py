"""Labels for the steps that have none. They come last, when the other steps have been repaired."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from usn.audit.episode import Evidence
from usn.audit.faults import Fault, count_of
from usn.audit.models.categorical.evidence import LabelEvidence
from usn.audit.sampling import FEWEST_ROWS, NO_LABEL, at_most
from usn.audit.summing_up import listed
from usn.audit.timeline import spans_of
from usn.data.value import Demonstrations
from usn.repair.kinds import MISSING
from usn.repair.trusted import Trusted
from usn.runtime.seeds import random_stream
from usn.spaces.comparing import are_blank

# A label is filled in unasked if it is three times as likely as all the others together.
SURE_ENOUGH = 0.75
MOST_GAPS_LISTED = 3  # In an episode. More are one fault.
# The area under the ROC curve at which the transitions give the blank steps away.
APART = 0.9

UNTOLD = "the transition does not tell"
POOR = "the audit's reliability is poor"
UNLIKE = "the blank steps are unlike the labelled ones"


@dataclass(frozen=True, eq=False)
class Guesses:
    """N rows' likeliest actions.

    Attributes:
        probabilities: (N,) that each is right.
        is_shown: (N,) false where the guess rests on neither a transition nor a vote.
    """

    actions: np.ndarray
    probabilities: np.ndarray
    is_shown: np.ndarray

    @classmethod
    def none(cls, n_rows: int) -> Self:
        return cls(np.full(n_rows, NO_LABEL), np.zeros(n_rows, np.float32), np.zeros(n_rows, bool))

    def note(self, rows: slice, evidence: Evidence) -> None:
        if isinstance(evidence, LabelEvidence):
            self.actions[rows], self.is_shown[rows] = evidence.guess, evidence.is_shown
            self.probabilities[rows] = evidence.certainty


def without_blanks(faults: Iterable[Fault], recorded: Demonstrations) -> list[Fault]:
    """The faults, less the parts of their fixes that would only move a stand-in."""
    kept = []
    for fault in faults:
        if len(fault.rows) and (is_blank := are_blank(recorded.actions[fault.cells])).any():
            if is_blank.all():
                continue
            fault.rows, fault.actions = fault.rows[~is_blank], fault.actions[~is_blank]
            fault.channels = None if fault.channels is None else fault.channels[~is_blank]
        kept.append(fault)
    return kept


def label_blanks(
    recorded: Demonstrations,
    suggested: np.ndarray,
    guesses: Guesses,
    trusted: Trusted,
    is_poor: bool,
    seed: int,
) -> tuple[list[Fault], np.ndarray, list[str]]:
    """Fill `suggested` in. Returns the faults, each blank step's probability, and findings."""
    faults = list(_answered(suggested, trusted))
    repaired = replace(recorded, actions=suggested)
    is_open, objection = ~repaired.is_labelled, POOR * (is_poor and not recorded.is_continuous)
    has_votes = np.zeros(len(recorded), bool)
    if recorded.annotations:
        has_votes = recorded.annotations.has_votes
    if recorded.is_continuous:
        from usn.audit.models.continuous.blanks import infer_values

        guesses = Guesses(*infer_values(repaired, seed), is_shown=is_open)
    elif are_apart(recorded, has_votes | recorded.is_labelled, seed):
        objection = UNLIKE
    is_told = guesses.is_shown & (guesses.probabilities >= SURE_ENOUGH)
    is_filled = is_open & (has_votes | (is_told & (not objection)))
    for is_own, why in [(is_filled, ""), (is_open & ~is_filled, objection or UNTOLD)]:
        faults += _faults(repaired, is_own, guesses, why)
    suggested[is_filled] = guesses.actions[is_filled]
    # A row is written whole, or not at all.
    suggested[is_open & ~is_filled] = recorded.actions[is_open & ~is_filled]
    probabilities = np.where(
        is_open, guesses.probabilities, np.where(recorded.is_labelled, np.nan, 1)
    )
    findings = _in_words(is_open, is_filled, has_votes, guesses, objection)
    return faults, probabilities.astype(np.float32), findings


def are_apart(recorded: Demonstrations, has_label: np.ndarray, seed: int) -> bool:
    """Whether the changes tell the blank steps from the others, as if blank were an action."""
    from sklearn.ensemble import ExtraTreesClassifier
    from sklearn.metrics import roc_auc_score

    stream, has_next = random_stream(seed, "audit", "blanks"), np.diff(recorded.episodes) == 0
    if recorded.observation_space.is_image or not recorded.sequential:
        return False
    sides = [np.flatnonzero(has_next & (has_label[:-1] == own)) for own in (True, False)]
    rows = np.concatenate([at_most(own, stream, 1000) for own in sides])
    # By episode, so that whole episodes which nobody labelled are not told by their looks.
    halves = [recorded.episodes[rows] % 2 == own for own in (0, 1)]
    if any(np.bincount(has_label[rows[own]], minlength=2).min() < FEWEST_ROWS for own in halves):
        return False
    changes = np.subtract(recorded.observations[rows + 1], recorded.observations[rows], dtype=float)
    changes, (taught, tried) = changes.reshape(len(rows), -1), halves
    forest = ExtraTreesClassifier(30, min_samples_leaf=3, random_state=seed)
    answers = forest.fit(changes[taught], has_label[rows[taught]]).predict_proba(changes[tried])
    return bool(roc_auc_score(has_label[rows[tried]], answers[:, 1]) > APART)


def _answered(suggested: np.ndarray, trusted: Trusted) -> Iterator[Fault]:
    """Put the trusted rows' answers into the blanks."""
    if not len(trusted.rows):
        return
    at, *channels = np.nonzero(are_blank(suggested[trusted.rows]) & ~np.isnan(trusted.actions))
    if len(rows := trusted.rows[at]):
        suggested[rows, *channels] = answers = trusted.actions[at, *channels]
        message = f"trusted rows label {count_of(len(np.unique(rows)), 'blank step')}"
        fix = rows, answers, next(iter(channels), None)
        yield Fault(
            "trusted", message, 1, None, None, len(np.unique(rows)), *fix, is_asked_for=True
        )


def _faults(
    recorded: Demonstrations, is_own: np.ndarray, guesses: Guesses, objection: str
) -> Iterator[Fault]:
    for episode in np.unique(recorded.episodes[is_own]).tolist():
        first, last = int(recorded.first_rows[episode]), int(recorded.last_rows[episode]) + 1
        spans = spans_of(is_own[first:last])
        if len(spans) > MOST_GAPS_LISTED or is_own[first:last].mean() > 1 / 2:
            spans = [(spans[0][0], spans[-1][1])]
        for start, stop in spans:
            rows = first + start + np.flatnonzero(is_own[first + start : first + stop])
            chances, is_blank = guesses.probabilities[rows], are_blank(recorded.actions[rows])
            at, *channels = np.nonzero((is_blank.T & (chances > 0)).T)
            columns = np.flatnonzero(is_blank.any(axis=0)).tolist() if channels else []
            which = f"'s {listed([repr(recorded.label_names[column]) for column in columns])}"
            message = (
                f"the action{which * (0 < len(columns) < recorded.n_actions)} is blank in "
                f"{count_of(len(rows), 'step')}"
            )
            if len(at):
                message += f"; the guess has a mean probability of {chances.mean():.2f}"
            yield Fault(
                MISSING,
                message,
                span=(first + start, first + stop),
                channel=columns[0] if len(columns) == 1 else None,
                size=len(rows),
                rows=rows[at],
                actions=guesses.actions[rows[at], *channels],
                channels=next(iter(channels), None),
                objection=objection * bool(len(at)),
                damage=len(rows) if objection else float((1 - chances).sum()),
            )


def _in_words(
    is_open: np.ndarray,
    is_filled: np.ndarray,
    has_votes: np.ndarray,
    guesses: Guesses,
    objection: str,
) -> list[str]:
    findings, sources = (
        [],
        {True: "from the annotators and the transitions", False: "that had none"},
    )
    for is_voted, how in sources.items():
        if (is_own := is_filled & (has_votes == is_voted)).any():
            share = f"{guesses.probabilities[is_own].mean():.1%}"
            expected = (
                "are near in their least sure channel" if guesses.actions.ndim > 1 else "are right"
            )
            findings.append(
                f"Inferred the actions of {count_of(int(is_own.sum()), 'step')} {how}. By their "
                f"probabilities, {share} {expected}."
            )
    if n_left := int((is_open & ~is_filled).sum()):
        why = f", since {objection or UNTOLD}" * bool(guesses.probabilities[is_open].any())
        findings.append(f"Left {count_of(n_left, 'step')} blank{why}.")
    if objection == UNLIKE:
        findings.append(
            "A blank may stand for an action of its own, such as pressing no key: write that in "
            "the file. Otherwise label some of the blank steps, from to_check.csv."
        )
    return findings
