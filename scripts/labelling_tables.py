"""Tables of `--env annotators`. Each is a frame of text."""

from itertools import product

import pandas as pd

from scripts.claims import select
from scripts.doc_tables import results, share_cell
from usn.analysis.statistics import estimate
from usn.analysis.tables import format_estimate

DEMONSTRATORS = {"lunarlander_short": "experts", "person": "a person"}
BLANK_RATES = {360: 0.97, 120: 0.99, 60: 0.995, 30: 0.9975}
WEIGHINGS = {
    "majority vote": "bc",
    "Dawid-Skene": "bc_dawid_skene",
    "CROWDLAB": "bc_crowdlab",
    "usn audit": "bc_relabel",
}
ANNOTATORS = {
    "symmetric": "annotators",
    "in part": "annotators_in_part",
    "shared": "annotators_shared",
    "by state": "annotators_by_state",
}


def few_labels(task: str) -> pd.DataFrame:
    """By the number of labels, given at random or where the audit asks."""
    runs, rows = select(results("annotators"), {"task": task, "noise": "unlabelled"}), []
    for labels, rate in BLANK_RATES.items():
        alone, random = (select(runs, {"rate": rate, "method": m}) for m in ("bc", "bc_relabel"))
        chosen = select(runs, {"method": f"bc_chosen_{labels}"})
        rows.append(
            {
                "labels": str(labels),
                "right, random": _right(random),
                "right, chosen": _right(chosen),
                "return, labels alone": _return(alone),
                "return, random": _return(random),
                "return, chosen": _return(chosen),
            }
        )
    return pd.DataFrame(rows)


def weighings(tasks: list[str]) -> pd.DataFrame:
    """A row for each sort of annotators, and a column for each way to weigh their votes."""
    rows = []
    for task, (name, noise) in product(tasks, ANNOTATORS.items()):
        runs = select(results("annotators"), {"task": task, "noise": noise})
        cells = {title: _right(runs[runs["method"] == own]) for title, own in WEIGHINGS.items()}
        rows.append({"play of": DEMONSTRATORS[task], "annotators": name} | cells)
    return pd.DataFrame(rows)


def _right(runs: pd.DataFrame) -> str:
    return share_cell(1 - runs["repaired_rate"].fillna(runs["realised_rate"]))


def _return(runs: pd.DataFrame) -> str:
    return format_estimate(*estimate(runs["normalised_return"]), 2)
