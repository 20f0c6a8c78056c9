"""The tables that the docs can ask for. Each returns a data frame of text."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from scripts import claims
from scripts.claims import select
from usn.analysis.statistics import by_unit, estimate, summarise
from usn.analysis.tables import by_rate, format_column, format_estimate, score_table

RESULTS = Path(__file__).parents[1] / "docs/results"
PAPER = pd.read_csv(Path(__file__).with_name("paper_returns.csv"))


@cache
def results(study: str) -> pd.DataFrame:
    return pd.read_csv(RESULTS / f"{study}.csv", dtype={"commit": str})


@cache
def summary(study: str) -> pd.DataFrame:
    return summarise(results(study))


def scores(study: str, score: str | None = "mean_return", **where: Any) -> pd.DataFrame:
    """Methods against rates, by task and noise kind if several. No `score` counts failures too."""
    chosen = select(summary(study), where)
    varying = [column for column in ("task", "noise") if chosen[column].nunique() > 1]
    panels = {
        key: score_table(panel, score)
        for key, panel in chosen.groupby(["task", "noise"], sort=False)
    }
    table = pd.concat(panels, names=["task", "noise"]).reset_index(["task", "noise"])
    rates = sorted(table.columns[3:], key=float)
    return table[[*varying, "method", *rates]].fillna("")


def by_noise(study: str, score: str = "normalised_return", **where: Any) -> pd.DataFrame:
    """A row for each noise kind and rate: its wrong labels, and a column for each method."""
    keys, scored = ["noise", "rate"], select(summary(study), where)
    runs = select(results(study), where).groupby(keys, sort=False)
    if "label_rmse" in results(study):
        wrong = runs[["label_rmse", "repaired_rmse"]].mean().map("{:.2f}".format)
        table = wrong.set_axis(["label RMSE", "after repair"], axis=1)
    else:
        wrong = runs[["realised_rate", "repaired_rate"]].mean()
        table = wrong.map("{:.1%}".format, na_action="ignore")
        table = table.set_axis(["labels wrong", "after repair"], axis=1)
    cells = scored.assign(cell=format_column(scored, score, 0 if score == "mean_return" else 2))
    methods = cells.pivot(index=keys, columns="method", values="cell")[scored["method"].unique()]
    table = table.join(methods).fillna("").reset_index()
    table.loc[table["rate"] == 0, "noise"] = "none"
    return table.sort_values("rate", kind="stable").assign(rate=table["rate"].map("{:g}".format))


def repairs(study: str, column: str, **where: Any) -> pd.DataFrame:
    """One of the columns that repairs add to the results."""
    keys = ["task", "noise", "method"]
    chosen = select(results(study), where).dropna(subset=column)
    cells = chosen.groupby([*keys, "rate"], sort=False)[column].agg(share_cell)
    table = by_rate(cells.reset_index(), keys, cells.tolist())
    return table.drop(columns=[key for key in keys if table[key].nunique() == 1])


def experts(studies: list[str]) -> pd.DataFrame:
    rows = []
    for study in studies:
        references = results(study).drop_duplicates(["task", "seed", "episodes"])
        for (task, episodes), own in references.groupby(["task", "episodes"], sort=False):
            row = {"study": f"`{study}`", "task": task, "commit": own["commit"].iloc[0]}
            row["seeds x episodes"] = f"{len(own)} x {episodes}"
            row["expert"] = format_estimate(*estimate(own["expert_return"]))
            row["random policy"] = format_estimate(*estimate(own["random_return"]))
            rows.append(row)
    return pd.DataFrame(rows)


def beside_paper(number: int, others: bool = False) -> pd.DataFrame:
    """One of the paper's tables by rate; with `others`, our further methods too."""
    paper = select(PAPER, {"table": number})
    ours = select(summary("offline"), {"task": "lunarlander_dqn", "noise": paper["noise"].iloc[0]})
    ours = ours[ours["rate"].isin(paper["rate"])]
    is_main = ours["method"].isin(ours.loc[ours["rate"] == ours["rate"].max(), "method"])
    table = ours[is_main].merge(
        paper, "left" if others else "inner", on=["noise", "rate", "method"]
    )
    return by_rate(table, ["method"], _with_paper(table))


def ablation(first: int, second: int | None = None) -> pd.DataFrame:
    """One or two of the ablation tables, side by side."""
    columns = {}
    for number in filter(None, [first, second]):
        table = select(PAPER, {"table": number}).merge(
            summary("ablation"), on=["noise", "rate", "method"]
        )
        columns.setdefault("method", table["method"].tolist())
        columns[f"Table {number}" + (" (`_w1`, λ = 1)" if number == second else "")] = _with_paper(
            table
        )
    return pd.DataFrame(columns)


def verdicts(study: str) -> pd.DataFrame:
    made = getattr(claims, f"{study.upper()}_CLAIMS")
    rows = [
        (claim.text, format_estimate(*claim.difference(results(study))), f"**{verdict}**")
        for claim, verdict in zip(made, claims.verdicts_on(made, results(study)), strict=True)
    ]
    return pd.DataFrame(rows, columns=["claim", "difference in return", "verdict"])


def tally(studies: list[str]) -> pd.DataFrame:
    """How many of each study's claims got each verdict."""
    words, rows = ["holds", "does not hold", "within noise"], []
    for study in studies:
        given = verdicts(study)["verdict"].str.strip("*").tolist()
        commits = ", ".join(results(study)["commit"].unique())
        rows.append([f"`{study}`", *(str(given.count(word)) for word in words), commits])
    return pd.DataFrame(rows, columns=["study", *words, "commit"])


def grid(study: str, setting: str, score: str = "mean_return", **where: Any) -> pd.DataFrame:
    """Each method's score at each value of a setting that the study varies, the best in bold."""
    runs, rows = select(results(study), where), []
    for (task, method), own in runs.groupby(["task", "base_method"], sort=False):
        estimates = {value: estimate(by_unit(part, score)) for value, part in own.groupby(setting)}
        row = {"task": task, "method": method}
        for value, found in estimates.items():
            cell = format_estimate(*found, 0 if score == "mean_return" else 2)
            row[f"{value:g}"] = f"**{cell}**" if found == max(estimates.values()) else cell
        rows.append(row)
    return pd.DataFrame(rows).drop(columns=["task"] if runs["task"].nunique() == 1 else [])


def share_cell(values: pd.Series, decimals: int = 3, most: float = 1) -> str:
    """Every measure here is a share, or a difference of two."""
    bounded = np.clip(estimate(values), -np.inf if (values < 0).any() else 0, most)
    return format_estimate(*bounded, decimals) if values.notna().any() else ""


def _with_paper(table: pd.DataFrame) -> list[str]:
    ours = format_column(table, "mean_return", 0)
    return [
        text if pd.isna(paper) else f"{text} · *{paper:g}*"
        for text, paper in zip(ours, table["paper_return"], strict=True)
    ]
