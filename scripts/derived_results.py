"""The files of docs/results/ that are computed from the others."""

import pandas as pd

from scripts.doc_tables import CELL, CLAIMS, PAPER, summary, verdicts
from scripts.trend_claims import trend_verdicts
from usn.analysis.tables import format_column


def all_verdicts() -> pd.DataFrame:
    """An `estimate` is a difference, a failing score, a gain in per cent, or a correlation."""
    tables = {study: verdicts(study) for study in CLAIMS} | {"correlation": trend_verdicts()}
    return pd.concat(tables, names=["study"]).reset_index("study")


def all_beside_paper() -> pd.DataFrame:
    ours = pd.concat([summary(study).assign(study=study) for study in PAPER["study"].unique()])
    table = PAPER.merge(ours, on=["study", *CELL])
    return table[list(PAPER)].assign(our_return=format_column(table, "mean_return", 0))


DERIVED = {"verdicts": all_verdicts, "beside_paper": all_beside_paper}
