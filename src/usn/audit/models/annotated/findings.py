"""What the audit tells the user of few labels, and of annotators."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from usn.audit.faults import count_of
from usn.audit.models.annotated.annotators import Annotators
from usn.audit.sampling import FEWEST_ROWS, NO_LABEL
from usn.audit.summing_up import LISTED, listed
from usn.data.annotations import Annotations

NOTABLE_OVERLAP = 0.5
LONG_STRETCH = 8  # In rows. Errors that fall at random come one or two at a time.

NOT_SHOWN = (
    "The transitions hardly tell the labelled actions apart, so no label was inferred unasked. "
    "More labels may help."
)
BY_VOTES_ALONE = (
    "The transitions hardly tell the actions apart, so the labels rest on the annotators' "
    "agreement. A mistake that most of them share would go unnoticed."
)


def too_few(count: int) -> str:
    return (
        f"There {'is' if count == 1 else 'are'} {count_of(count, 'label')}: too few, or too alike, "
        "to learn the actions' effects from. Fill in the action column of to_check.csv from the "
        "top, or use the page's 'To label' list, and audit again with that file as --trusted."
    )


def held_out(n_same: int, n_labels: int) -> str:
    return (
        f"Held out in turn, {n_same:,} of the {n_labels:,} labels are inferred as they were given."
    )


def seldom_labelled(names: Sequence[str]) -> str:
    return (
        f"Few labels or none show {listed(names)}, so steps with that action may be given another. "
        "Label more of them, if the demonstrator used it."
    )


def shared_mistakes(given: Annotations, annotators: Annotators) -> list[str]:
    names, pairs = given.annotators, np.argwhere(np.triu(annotators.overlaps, 1) > NOTABLE_OVERLAP)
    return [
        f"Annotators '{names[first]}' and '{names[second]}' err on the same steps, so their "
        "agreement counted for little more than one label."
        for first, second in pairs[:LISTED]
    ]


def in_stretches(given: Annotations, actions: np.ndarray) -> str:
    """A mistake that depends on the state is as regular as the truth, and may be taken for it."""
    names = []
    for name, labels in zip(given.annotators, given.labels.T, strict=True):
        errs = (labels != actions)[labels != NO_LABEL]
        n_runs, n_errors = np.count_nonzero(errs[1:] > errs[:-1]), errs.sum()
        if n_errors > max(len(errs) / 5, LONG_STRETCH * n_runs, FEWEST_ROWS):
            names.append(f"'{name}'")
    return (
        f"The labels of {listed(names)} depart from the audit's in long stretches, where the "
        "transitions cannot prove who is right. Give 30 or more trusted rows to settle it."
    ) * bool(names)


def annotator_table(
    annotators: Sequence[str], counts: np.ndarray, label_names: Sequence[str]
) -> pd.DataFrame:
    """From (A, K, K) expected counts. `mistake_share` is of the steps that have that action."""
    totals, each = counts.sum(axis=(1, 2)), np.arange(len(counts))
    mistakes = (counts * (1 - np.eye(len(label_names)))).reshape(len(counts), -1)
    actions, labels = np.divmod(mistakes.argmax(axis=1), len(label_names))
    names, errs = np.array(label_names, object), mistakes.max(axis=1) >= 1
    shares = mistakes.max(axis=1) / np.maximum(counts.sum(axis=2)[each, actions], 1e-9)
    right = np.trace(counts, axis1=1, axis2=2)
    return pd.DataFrame(
        {
            "annotator": annotators,
            "labels": totals.round().astype(int),
            "accuracy": (right / np.where(totals > 0, totals, np.nan)).round(4),
            "mistaken_action": np.where(errs, names[actions], ""),
            "mistaken_for": np.where(errs, names[labels], ""),
            "mistake_share": np.where(errs, shares.round(4), np.nan),
        }
    )
