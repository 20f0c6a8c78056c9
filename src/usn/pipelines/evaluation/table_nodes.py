from collections.abc import Sequence
from typing import TYPE_CHECKING

from usn.config.grids import Variant, in_words

if TYPE_CHECKING:
    import pandas as pd

LEADING_COLUMNS = [
    *("task", "method", "noise", "rate", "realised_rate", "seed"),
    *("mean_return", "expert_return", "random_return", "normalised_return"),
]


def collect_results(
    *tables: "pd.DataFrame", n_references: int, variants: Sequence[Variant] = ()
) -> "pd.DataFrame":
    """One row for each policy, from each task's references and then each stack's scores."""
    import pandas as pd

    references, scores = pd.concat(tables[:n_references]), pd.concat(tables[n_references:])
    results = scores.merge(references, on=["task", "seed"], how="left")
    results = _with_silence_as_failure(results)
    span = results["expert_return"] - results["random_return"]
    # An expert no better than chance gives no scale.
    gain = results["mean_return"] - results["random_return"]
    results["normalised_return"] = gain / span.where(span > 0)

    def in_study_order(column: pd.Series) -> pd.Series:
        return column if column.name in ("rate", "seed") else pd.Series(column.factorize()[0])

    ordered = results.sort_values(["task", "noise", "method", "rate", "seed"], key=in_study_order)
    ordered = ordered[[*LEADING_COLUMNS, *results.columns.drop(LEADING_COLUMNS)]]
    return _with_varied_settings(ordered.reset_index(drop=True), variants)


def _with_silence_as_failure(results: "pd.DataFrame") -> "pd.DataFrame":
    """A task may report only its successes. Leaving out whoever had none would flatter a method."""
    rates = results.filter(regex="success_rate$")
    if rates.empty:
        return results
    reports = rates.notna().any(axis=1).groupby(results["task"]).transform("any")
    own = results.reindex(columns=["success_rate"])["success_rate"]
    is_silent = reports & own.isna() & results["mean_return"].notna()
    return results.assign(success_rate=own.mask(is_silent, 0.0))


def _with_varied_settings(results: "pd.DataFrame", variants: Sequence[Variant]) -> "pd.DataFrame":
    """A column for each setting that varies, and the name that each variant started from."""
    for variant in variants:
        column = variant.axis.removesuffix("s")
        is_own = results[column] == variant.name
        described = {f"base_{column}": variant.of, **variant.changes}
        if column == "method":
            described["setting"] = in_words(variant.changes)
        for name, value in described.items():
            results[name] = results.get(name, results[column].map(lambda _: None)).astype(object)
            results.loc[is_own, name] = str(value) if isinstance(value, list | dict) else value
    return results


def summarise_results(
    results: "pd.DataFrame", baselines: Sequence[str]
) -> tuple["pd.DataFrame", "pd.DataFrame"]:
    from usn.analysis.statistics import compare, summarise

    return summarise(results), compare(results, baselines)


def aggregate_results(results: "pd.DataFrame", baselines: Sequence[str]) -> "pd.DataFrame":
    from usn.analysis.aggregates import aggregate

    return aggregate(results, baselines)


def collect_drift(*tables: "pd.DataFrame") -> "pd.DataFrame":
    import pandas as pd

    return pd.concat(tables)
