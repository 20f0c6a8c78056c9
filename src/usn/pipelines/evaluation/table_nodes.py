from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

LEADING_COLUMNS = [
    *("task", "method", "noise", "rate", "realised_rate", "seed"),
    *("mean_return", "expert_return", "random_return", "normalised_return"),
]


def collect_results(*tables: "pd.DataFrame", n_references: int) -> "pd.DataFrame":
    """One row for each policy, from each task's references and then each stack's scores."""
    import pandas as pd

    references, scores = pd.concat(tables[:n_references]), pd.concat(tables[n_references:])
    results = scores.merge(references, on=["task", "seed"], how="left")
    span = results["expert_return"] - results["random_return"]
    # An expert no better than chance gives no scale.
    gain = results["mean_return"] - results["random_return"]
    results["normalised_return"] = gain / span.where(span > 0)

    def in_study_order(column: pd.Series) -> pd.Series:
        return column if column.name in ("rate", "seed") else pd.Series(column.factorize()[0])

    ordered = results.sort_values(["task", "noise", "method", "rate", "seed"], key=in_study_order)
    return ordered[[*LEADING_COLUMNS, *results.columns.drop(LEADING_COLUMNS)]]


def summarise_results(
    results: "pd.DataFrame", baselines: Sequence[str]
) -> tuple["pd.DataFrame", "pd.DataFrame"]:
    from usn.analysis.statistics import compare, summarise

    return summarise(results), compare(results, baselines)


def collect_drift(*tables: "pd.DataFrame") -> "pd.DataFrame":
    import pandas as pd

    return pd.concat(tables)
