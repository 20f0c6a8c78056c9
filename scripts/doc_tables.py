"""The tables that the docs can ask for. Each returns a data frame of text."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from scripts import atari_claims, vector_claims
from scripts.claims import Claim, select, verdicts_on
from usn.analysis.statistics import by_unit, estimate, summarise
from usn.analysis.tables import DECIMALS, by_rate, format_column, format_estimate, score_table

RESULTS = Path(__file__).parents[1] / "docs/results"
PAPER = pd.read_csv(Path(__file__).with_name("paper_returns.csv"))
CELL = ["task", "noise", "rate", "method"]  # What names a return in the paper and in a summary.
CLAIMS = {
    "bc": vector_claims.BC_CLAIMS,
    "offline": vector_claims.OFFLINE_CLAIMS,
    "ablation": vector_claims.ABLATION_CLAIMS,
    "online": vector_claims.ONLINE_CLAIMS,
    "atari_ram": atari_claims.ATARI_RAM_CLAIMS,
    "atari": atari_claims.ATARI_CLAIMS,
}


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


def beside_paper(number: int) -> pd.DataFrame:
    """One of the paper's tables, by rate."""
    paper = select(PAPER, {"table": number})
    table = summary(paper["study"].iloc[0]).merge(paper, on=CELL)
    return by_rate(table, ["method"], with_paper(table))


def verdicts(study: str) -> pd.DataFrame:
    runs, rows = results(study), []
    for claim, verdict in zip(CLAIMS[study], verdicts_on(CLAIMS[study], runs), strict=True):
        found = format_estimate(*claim.difference(runs), DECIMALS.get(claim.score, 0))
        rows.append((claim.text, found, verdict, _in_paper(claim, study)))
    return pd.DataFrame(rows, columns=["claim", "estimate", "verdict", "paper"])


def tally(studies: list[str]) -> pd.DataFrame:
    """How many of each study's claims got each verdict."""
    words, rows = ["holds", "does not hold", "within noise"], []
    for study in studies:
        given = verdicts(study)["verdict"].tolist()
        rows.append([f"`{study}`", *(str(given.count(word)) for word in words)])
    return pd.DataFrame(rows, columns=["study", *words])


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


def with_paper(table: pd.DataFrame) -> list[str]:
    ours = format_column(table, "mean_return", 0)
    return [
        text if pd.isna(paper) else f"{text} · *{paper:g}*"
        for text, paper in zip(ours, table["paper_return"], strict=True)
    ]


def _in_paper(claim: Claim, study: str) -> str:
    """The paper's mean returns for the claim's sides, if its tables have them."""
    paper = PAPER[PAPER["study"] == study]
    paper = paper.drop_duplicates(CELL, keep="last")
    try:
        sides = [select(paper, claim.where | side) for side in (claim.first, claim.second) if side]
    except KeyError:
        return ""
    means = [side["paper_return"].mean() for side in sides]
    return "" if np.isnan(means).any() else " against ".join(f"{mean:.1f}" for mean in means)
