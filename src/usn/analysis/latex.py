"""A study's tables for a paper. They need the booktabs package."""

import re
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from usn.analysis.statistics import headline_score
from usn.analysis.tables import aggregate_table, difference_table, headline_tables

# Brackets are wrapped, since after a line break LaTeX would read one as an option.
ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}"}
)
INTERVALS = "Means with 95% t intervals; columns are noise rates."


def render_tables(
    summary: pd.DataFrame, comparisons: pd.DataFrame, aggregates: pd.DataFrame
) -> str:
    differences = dict(iter(comparisons.groupby(["task", "noise"], sort=False)))
    tables = []
    for key, panel in summary.groupby(["task", "noise"], sort=False):
        scores = headline_score(panel), "success_rate"
        for score, (heading, cells) in zip(scores, headline_tables(panel).items(), strict=False):
            caption = f"{heading}. {INTERVALS} The best of each is in bold."
            tables.append(_table(cells, caption, bold=_best_cells(panel, score)))
        if key in differences:
            noise = str(key[1]).replace("_", "-")
            caption = (
                f"{key[0]}, {noise} noise: method minus baseline. {INTERVALS} "
                "* marks p < 0.05 after Holm's correction."
            )
            tables.append(_table(difference_table(differences[key], panel), caption, labels=2))
    if len(aggregates):
        caption = "Interquartile mean of the normalised return, and probability of improvement."
        cells, means = aggregate_table(aggregates), aggregates[aggregates["baseline"].isna()]
        best = means.loc[means["value"] == means["value"].max(), "method"]
        bold = {(row, "IQM") for row in np.flatnonzero(cells["method"].isin(best)).tolist()}
        tables.append(_table(cells, f"{caption} The best IQM is in bold.", bold=bold))
    return "\n".join([r"% Needs \usepackage{booktabs}.", *tables])


def _best_cells(summary: pd.DataFrame, score: str) -> set[tuple[int, str]]:
    """The row and the column of each rate's highest mean, in a table of methods against rates."""
    rows = summary["method"].factorize()[0]
    is_best = summary[score] == summary.groupby("rate")[score].transform("max")
    return set(
        zip(rows[is_best].tolist(), summary["rate"][is_best].map("{:g}".format), strict=True)
    )


def _table(
    cells: pd.DataFrame, caption: str, labels: int = 1, bold: Collection[tuple[int, str]] = ()
) -> str:
    def row(values: Iterable[str], number: int = -1) -> str:
        texts = (
            rf"\textbf{{{_escape(text)}}}" if (number, column) in bold else _escape(text)
            for column, text in zip(cells.columns, values, strict=True)
        )
        return " & ".join(texts) + r" \\"

    lines = [
        r"\begin{table}",
        r"\centering\scriptsize",
        rf"\caption{{{_escape(caption)}}}",
        rf"\begin{{tabular}}{{{'l' * labels}{'r' * (cells.shape[1] - labels)}}}",
        r"\toprule",
        row(cells.columns),
        r"\midrule",
        *map(row, cells.itertuples(index=False), range(len(cells))),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join([*lines, ""])


def _escape(text: str) -> str:
    return re.sub(r"(?<![\w.])-(?=\d)", "$-$", text.translate(ESCAPES))
