"""Rewrite the docs' tables and figures from docs/results/. Run it with `make docs`.

A page asks for a table with a pair of comments. The first names a function of `doc_tables` and
gives its keywords as YAML:

    <!-- table: scores {study: bc, task: acrobot} -->
    <!-- end -->
"""

import re
from pathlib import Path

import pandas as pd
import yaml

from scripts import doc_tables
from usn.analysis.figures import plot_returns, to_png

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FIGURES = ("default", "bc")
REQUEST = re.compile(r"(<!-- table: (\w+) (\{.*?\}) -->\n).*?(<!-- end -->)", re.DOTALL)


def to_markdown(table: pd.DataFrame) -> str:
    rows = [table.columns, ["---"] * table.shape[1], *table.itertuples(index=False)]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def render(page: str) -> str:
    def fill(request: re.Match[str]) -> str:
        opening, name, keywords, closing = request.groups()
        table = getattr(doc_tables, name)(**yaml.safe_load(keywords))
        return f"{opening}{to_markdown(table)}\n{closing}"

    return REQUEST.sub(fill, page)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(render(path.read_text(encoding="utf-8")), encoding="utf-8")
    for study in FIGURES:
        figure = to_png(plot_returns(doc_tables.summary(study)))
        (ROOT / f"docs/results/{study}.png").write_bytes(figure)
