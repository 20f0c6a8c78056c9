"""Tables that set a study's methods side by side. Each is a frame of text."""

from typing import Any

import pandas as pd

from scripts.claims import select
from scripts.doc_tables import results, share_cell
from usn.analysis.statistics import by_unit, estimate
from usn.analysis.tables import DECIMALS, format_estimate

CLONES = {"gail": "clone, cross-entropy", "gail_gce": "clone, GCE", "gail_usn": "clone, USN"}


def side_by_side(study: str, by: list[str], **where: Any) -> pd.DataFrame:
    """Normalised return: a row for each method, and a column for each value of `by`."""
    return _spread(select(results(study), where), by, "normalised_return")


def phases(
    study: str, by: list[str], score: str = "normalised_return", **where: Any
) -> pd.DataFrame:
    """The same for the online methods, below the clones that they start from."""
    runs = select(results(study), where)
    clones = runs[runs["method"].isin(CLONES)].replace({"method": CLONES})
    clones["mean_return"] = clones["cloned_return"]
    clones = clones.eval(
        "normalised_return = (mean_return - random_return) / (expert_return - random_return)"
    )
    return _spread(pd.concat([clones, runs]), by, score)


def recall(study: str, **where: Any) -> pd.DataFrame:
    """Each method's return, and its recall of each of the expert's actions."""
    runs, rows = select(results(study), where), []
    for (rate, method), own in runs.groupby(["rate", "method"], sort=False):
        row = {"rate": f"{rate:g}", "method": method}
        row["return"] = format_estimate(*estimate(by_unit(own, "mean_return")))
        for column in own.filter(like="recall_"):
            row[column.removeprefix("recall_")] = share_cell(by_unit(own, column), 2)
        rows.append(row)
    return pd.DataFrame(rows).sort_values("rate", kind="stable")


def _spread(runs: pd.DataFrame, by: list[str], score: str) -> pd.DataFrame:
    columns = {}
    for values, own in runs.groupby(by, sort=False):
        title = ", ".join(f"{value:g}" if isinstance(value, float) else value for value in values)
        columns[title] = {
            method: format_estimate(*estimate(by_unit(part, score)), DECIMALS.get(score, 0))
            for method, part in own.groupby("method", sort=False)
        }
    return pd.DataFrame(columns).fillna("").rename_axis("method").reset_index()
