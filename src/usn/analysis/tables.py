"""Estimates as text, laid out for people."""

import numpy as np
import pandas as pd

from usn.analysis.statistics import PANEL, SIGNIFICANCE, headline_score
from usn.runtime.digits import return_decimals

# Returns have as many as their scale needs.
DECIMALS = {"normalised_return": 2, "agreement": 3, "success_rate": 2}


def format_estimate(mean: float, low: float, high: float, decimals: int = 0) -> str:
    if np.isnan(mean):
        return "n/a"
    interval = "" if np.isnan(low) else f" [{low:z.{decimals}f}, {high:z.{decimals}f}]"
    return f"{mean:z.{decimals}f}{interval}"


def format_return(mean: float, low: float, high: float) -> str:
    """One policy's return, which has no table to set its scale."""
    return format_estimate(mean, low, high, max(1, return_decimals([mean, low, high])))


def format_column(table: pd.DataFrame, name: str, decimals: int) -> list[str]:
    estimates = table[[name, f"{name}_low", f"{name}_high"]].itertuples(index=False)
    return [format_estimate(mean, low, high, decimals) for mean, low, high in estimates]


def by_rate(table: pd.DataFrame, rows: list[str], cells: list[str]) -> pd.DataFrame:
    """Spread `cells` over one column for each noise rate, keeping the order of the rows."""
    wide = table.assign(cell=cells).pivot(index=rows, columns="rate", values="cell")
    ordered = table[rows].drop_duplicates().join(wide, on=rows)
    return ordered.fillna("").rename(columns={rate: f"{rate:g}" for rate in wide.columns})


def score_table(summary: pd.DataFrame, score: str | None = None) -> pd.DataFrame:
    """Methods against rates, for the summary of one task and noise kind.

    With no `score` it gives the headline one, and counts the experts or seeds that fail.
    """
    counts_failures, score = score is None and "failed" in summary, score or headline_score(summary)
    cells = format_column(summary, score, _decimals(summary, score))
    for place, row in enumerate(summary.to_dict("records")):
        if counts_failures and row["failed"]:
            cells[place] += f" ({row['failed']} of {row['failed_of']} fail)"
        if row["diverged"]:
            cells[place] += f" ({row['diverged']} diverged)"
    given = summary["extra_information"]
    names = summary["method"].where(given == "none", summary["method"] + " (" + given + ")")
    return by_rate(summary.assign(method=names), ["method"], cells)


def difference_table(
    comparisons: pd.DataFrame, summary: pd.DataFrame | None = None
) -> pd.DataFrame:
    """Pairs of methods against rates. A star marks a difference that survives Holm's correction.

    With the panel's `summary`, differences have the decimals of its scores.
    """
    decimals = _decimals(comparisons if summary is None else summary, comparisons["score"].iloc[0])
    estimates = format_column(comparisons, "difference", decimals)
    is_clear = comparisons.reindex(columns=["p_adjusted"])["p_adjusted"] < SIGNIFICANCE
    cells = [text + " *" * clear for text, clear in zip(estimates, is_clear, strict=True)]
    return by_rate(comparisons, ["method", "baseline"], cells)


def aggregate_table(aggregates: pd.DataFrame) -> pd.DataFrame:
    """Methods against their IQM, and their probability of improving on each baseline."""
    titles = [
        f"P(beats {own})" if isinstance(own, str) else "IQM" for own in aggregates["baseline"]
    ]
    cells = aggregates.assign(title=titles, cell=format_column(aggregates, "value", 2))
    wide = cells.pivot(index="method", columns="title", values="cell")
    return wide.loc[cells["method"].unique(), cells["title"].unique()].fillna("").reset_index()


def recall_table(results: pd.DataFrame) -> pd.DataFrame | None:
    """Methods and rates against actions, for one task's policies."""
    recalls = results.filter(regex="^recall_").dropna(axis=1, how="all")
    if recalls.empty:
        return None
    means = recalls.groupby(
        [results["method"], results["rate"].map("{:g}".format)], sort=False
    ).mean()
    cells = means.map(lambda recall: format_estimate(recall, np.nan, np.nan, 3))
    return cells.rename(columns=lambda title: title.removeprefix("recall_")).reset_index()


def describe_panel(summary: pd.DataFrame) -> str:
    """The heading for the summary of one task and noise kind."""
    first = summary.iloc[0]
    score = headline_score(summary)
    what = "return" if score == "mean_return" else "agreement with the recordings"
    expert = summary["expert_return"].mean()
    is_shown = score == "mean_return" and not np.isnan(expert)
    reference = f" (expert {expert:z.{_decimals(summary, score)}f})" if is_shown else ""
    return f"{first['task']}, {first['noise'].replace('_', '-')} noise: {what} by rate{reference}"


def has_success(summary: pd.DataFrame) -> bool:
    return "success_rate" in summary and summary["success_rate"].notna().any()


def describe_success(summary: pd.DataFrame) -> str:
    """The heading for the success rates of one task and noise kind."""
    first, expert = summary.iloc[0], np.mean(summary.get("expert_success_rate", np.nan))
    reference = "" if np.isnan(expert) else f" (expert {expert:.2f})"
    return f"{first['task']}, {first['noise'].replace('_', '-')} noise: success rate{reference}"


def headline_tables(summary: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """By heading, for one task and noise kind: its score, and any success rates."""
    tables = {describe_panel(summary): score_table(summary)}
    if has_success(summary):
        tables[describe_success(summary)] = score_table(summary, "success_rate")
    return tables


def to_markdown(table: pd.DataFrame) -> str:
    rows = [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def summary_as_markdown(summary: pd.DataFrame) -> str:
    panels = (headline_tables(own) for _, own in summary.groupby(PANEL, sort=False))
    tables = (f"{title}\n\n{to_markdown(own)}" for panel in panels for title, own in panel.items())
    return "\n".join([*tables, describe_intervals(summary)])


def describe_intervals(summary: pd.DataFrame) -> str:
    experts = sorted(set(summary.get("experts", [1])))
    text = "Mean over seeds [95% t interval]. All learn from one recording, so another may differ."
    if experts != [1]:
        counts = " or ".join(map(str, experts))
        text = f"Mean [95% t interval] over {counts} experts, each with its seeds."
    if np.any(summary.get("failed", 0)):
        text += " To fail is to score nearer to random play than to the expert."
    return text


def _decimals(table: pd.DataFrame, score: str) -> int:
    if score in DECIMALS:
        return DECIMALS[score]
    if score == "rmse":
        return return_decimals(table[score])
    returns = table.filter(regex="^(mean_return|expert_return|cloned_return|difference)")
    return return_decimals(returns.to_numpy(float).flat)
