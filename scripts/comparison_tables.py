"""Tables that set a study's methods, or two runs of it, side by side. Each is a frame of text."""

from typing import Any

import pandas as pd

from scripts.claims import beats, select, verdicts_on
from scripts.doc_tables import results
from usn.analysis.statistics import by_unit, estimate
from usn.analysis.tables import DECIMALS, format_estimate

CLONES = {"gail": "clone, cross-entropy", "gail_gce": "clone, GCE", "gail_usn": "clone, USN"}
STANDINGS = {"holds": "**ahead**", "does not hold": "**behind**"}


def phases(
    study: str, by: list[str], score: str = "normalised_return", **where: Any
) -> pd.DataFrame:
    """A column for each value of `by`, with the online methods below their clones."""
    runs = select(results(study), where)
    clones = runs[runs["method"].isin(CLONES)].replace({"method": CLONES})
    clones["mean_return"] = clones["cloned_return"]
    clones = clones.eval(
        "normalised_return = (mean_return - random_return) / (expert_return - random_return)"
    )
    return _spread(pd.concat([clones, runs]), by, score)


def against(study: str, baseline: str, methods: list[str], **where: Any) -> pd.DataFrame:
    """Each method's return, and its paired difference from the baseline's."""
    runs, rows = select(results(study), where), []
    for method in methods:
        returns = estimate(by_unit(select(runs, {"method": method}), "mean_return"))
        gap = beats("", method, baseline).difference(runs)
        gap_cell = "" if method == baseline else format_estimate(*gap)
        rows.append((method, format_estimate(*returns), gap_cell))
    return pd.DataFrame(rows, columns=["method", "return", f"minus {baseline}"])


def standings(study: str, baseline: str, **where: Any) -> pd.DataFrame:
    """The same for every method, from best to worst on average, with a verdict on each gap."""
    runs = select(results(study), where)
    means = {name: by_unit(own, "mean_return").mean() for name, own in runs.groupby("method")}
    order = sorted(means, key=means.__getitem__, reverse=True)
    rivals = [name for name in order if name != baseline]
    verdicts = verdicts_on([beats("", name, baseline) for name in rivals], runs)
    words = pd.Series(verdicts, rivals, name="standing").replace(STANDINGS)
    return against(study, baseline, order, **where).join(words, on="method").fillna("")


def _spread(runs: pd.DataFrame, by: list[str], score: str) -> pd.DataFrame:
    columns = {}
    for values, own in runs.groupby(by, sort=False):
        title = ", ".join(f"{value:g}" if isinstance(value, float) else value for value in values)
        columns[title] = {
            method: format_estimate(*estimate(by_unit(part, score)), DECIMALS.get(score, 0))
            for method, part in own.groupby("method", sort=False)
        }
    return pd.DataFrame(columns).fillna("").rename_axis("method").reset_index()
