"""Rewrite the docs' tables and figures from docs/results/. Run it with `make docs`.

A page asks for a table with a pair of comments. The first names a function of one of the
`*_tables` modules, and gives its keywords as YAML:

    <!-- table: scores {study: bc, task: acrobot} -->
    <!-- end -->
"""

import re
from pathlib import Path

import yaml

from scripts import (
    atari_tables,
    audit_tables,
    comparison_tables,
    doc_tables,
    labelling_tables,
    success_tables,
)
from scripts.claims import select
from scripts.derived_results import DERIVED
from scripts.doc_tables import results
from scripts.rare_actions import plot_rare_actions
from usn.analysis.compounding.figures import plot_drift, plot_examples
from usn.analysis.correlation.figures import plot_detection, plot_trends
from usn.analysis.drawing import to_png
from usn.analysis.figures import plot_returns
from usn.analysis.tables import to_markdown

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
MODULES = (
    atari_tables,
    audit_tables,
    comparison_tables,
    doc_tables,
    labelling_tables,
    success_tables,
)
TABLES = {name: table for module in MODULES for name, table in vars(module).items()}
WITH_TRUSTED_ROWS = {
    "task": "lunarlander",
    "noise": "state_dependent",
    "method": ["bc", "bc_usn", "bc_relabel", "bc_relabel_trusted"],
}
FIGURES = {
    "repair": lambda: plot_returns(select(results("relabel"), WITH_TRUSTED_ROWS)),
    "bc": lambda: plot_returns(results("bc")),
    "rare_actions": lambda: plot_rare_actions(results("usn_tuning")),
    "noise_trends": lambda: plot_trends(results("correlation").query("axis != 'optimality'")),
    "optimality_trends": lambda: plot_trends(results("correlation").query("axis == 'optimality'")),
    "detection": lambda: plot_detection(results("detection"), results("selection")),
    "compounding": lambda: plot_examples(results("compounding")),
    "drift": lambda: plot_drift(results("drift")),
}
REQUEST = re.compile(r"(<!-- table: (\w+) (\{.*?\}) -->\n).*?(<!-- end -->)", re.DOTALL)


def render(page: str) -> str:
    def fill(request: re.Match[str]) -> str:
        opening, name, keywords, closing = request.groups()
        table = TABLES[name](**yaml.safe_load(keywords))
        return f"{opening}{to_markdown(table)}\n{closing}"

    return REQUEST.sub(fill, page)


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(render(path.read_text(encoding="utf-8")), encoding="utf-8")
    for name, derive in DERIVED.items():
        derive().to_csv(ROOT / f"docs/results/{name}.csv", index=False)
    for name, draw in FIGURES.items():
        (ROOT / f"docs/results/{name}.png").write_bytes(to_png(draw()))
