"""A study's tables for a paper. They need the booktabs package."""

import re
from collections.abc import Iterable

import pandas as pd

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
        for heading, cells in headline_tables(panel).items():
            tables.append(_table(cells, f"{heading}. {INTERVALS}"))
        if key in differences:
            caption = (
                f"{key[0]}, {key[1]} noise: method minus baseline. {INTERVALS} "
                "* marks p < 0.05 after Holm's correction."
            )
            tables.append(_table(difference_table(differences[key], panel), caption, labels=2))
    if len(aggregates):
        caption = "Interquartile mean of the normalised return, and probability of improvement."
        tables.append(_table(aggregate_table(aggregates), caption))
    return "\n".join([r"% Needs \usepackage{booktabs}.", *tables])


def _table(cells: pd.DataFrame, caption: str, labels: int = 1) -> str:
    def row(values: Iterable[str]) -> str:
        return " & ".join(map(_escape, values)) + r" \\"

    lines = [
        r"\begin{table}",
        r"\centering\scriptsize",
        rf"\caption{{{_escape(caption)}}}",
        rf"\begin{{tabular}}{{{'l' * labels}{'r' * (cells.shape[1] - labels)}}}",
        r"\toprule",
        row(cells.columns),
        r"\midrule",
        *map(row, cells.itertuples(index=False)),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join([*lines, ""])


def _escape(text: str) -> str:
    return re.sub(r"(?<![\w.])-(?=\d)", "$-$", text.translate(ESCAPES))
