"""Tables that set a study's methods, or two runs of it, side by side. Each is a frame of text."""

from typing import Any

import pandas as pd
from scipy import stats

from scripts.claims import beats, select, verdicts_on
from scripts.doc_tables import results, share_cell
from usn.analysis.statistics import SIGNIFICANCE, by_unit, estimate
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


def standings(study: str, baseline: str, **where: Any) -> pd.DataFrame:
    """The methods from best to worst on average, each with its standing beside the baseline."""
    runs = select(results(study), where)
    means = {name: estimate(by_unit(own, "mean_return")) for name, own in runs.groupby("method")}
    order = sorted(means, key=means.__getitem__, reverse=True)
    claims = {name: beats("", name, baseline) for name in order if name != baseline}
    gaps = {name: format_estimate(*claim.difference(runs)) for name, claim in claims.items()}
    verdicts = dict(zip(claims, verdicts_on(list(claims.values()), runs), strict=True))
    rows = [(m, format_estimate(*means[m]), gaps.get(m, ""), verdicts.get(m, "")) for m in order]
    table = pd.DataFrame(rows, columns=["method", "return", f"minus {baseline}", "standing"])
    return table.replace({"holds": "**ahead**", "does not hold": "**behind**"})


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


def replication(study: str, again: str) -> pd.DataFrame:
    """How many cells of two runs agree, by Welch's test of their difference."""
    first, second = (results(name).groupby(["method", "rate"]) for name in (study, again))
    differing = []
    for (method, rate), own in first:
        returns = [by_unit(runs, "mean_return") for runs in (own, second.get_group((method, rate)))]
        if stats.ttest_ind(*returns, equal_var=False).pvalue < SIGNIFICANCE:
            differing.append(f"{method} at {rate:g}")
    row = {"cells": str(len(first)), "agree": str(len(first) - len(differing))}
    return pd.DataFrame([row | {"differ": ", ".join(differing) or "none"}])


def _spread(runs: pd.DataFrame, by: list[str], score: str) -> pd.DataFrame:
    columns = {}
    for values, own in runs.groupby(by, sort=False):
        title = ", ".join(f"{value:g}" if isinstance(value, float) else value for value in values)
        columns[title] = {
            method: format_estimate(*estimate(by_unit(part, score)), DECIMALS.get(score, 0))
            for method, part in own.groupby("method", sort=False)
        }
    return pd.DataFrame(columns).fillna("").rename_axis("method").reset_index()
