"""How often a study's policies succeed, by fault and method."""

import pandas as pd

from scripts.doc_tables import summary
from usn.analysis.tables import format_column


def success_by_fault(study: str) -> pd.DataFrame:
    """A row for each fault, the clean recording first, and a column for each method."""
    scored = _by_fault(study)
    cells = scored.assign(cell=format_column(scored, "success_rate", 2))
    wide = cells.pivot(index="fault", columns="method", values="cell")
    return wide.loc[scored["fault"].unique(), scored["method"].unique()].fillna("").reset_index()


def _by_fault(study: str) -> pd.DataFrame:
    scored = summary(study).sort_values("rate", kind="stable")
    names, is_faulty = scored["noise"].str.replace("_", " "), scored["rate"] > 0
    if scored.loc[is_faulty, "rate"].nunique() > 1:
        names += scored["rate"].map(" {:.0%}".format)
    return scored.assign(fault=names.where(is_faulty, "none"))
