"""How often a study's policies succeed, by fault and method: a table and a figure."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from scripts.doc_tables import summary
from usn.analysis.drawing import COLOURS, MARKERS, add_legend, new_panel
from usn.analysis.figures import EXPERT_LINE
from usn.analysis.tables import format_column


def success_by_fault(study: str) -> pd.DataFrame:
    """A row for each fault, the clean recording first, and a column for each method."""
    scored = _by_fault(study)
    cells = scored.assign(cell=format_column(scored, "success_rate", 2))
    wide = cells.pivot(index="fault", columns="method", values="cell")
    return wide.loc[scored["fault"].unique(), scored["method"].unique()].fillna("").reset_index()


def plot_success(study: str) -> Figure:
    scored = _by_fault(study)
    faults, methods = list(scored["fault"].unique()), scored.groupby("method", sort=False)
    figure = Figure(figsize=(8, 1.2 + 0.5 * len(faults)), layout="constrained")
    axes = new_panel(
        figure, figure.add_gridspec()[0], "", xlabel="success rate, with its 95% interval"
    )
    offsets = 0.22 * (np.arange(len(methods)) - (len(methods) - 1) / 2)
    for style, (method, own) in enumerate(methods):
        rows, colour = own["fault"].map(faults.index) + offsets[style], COLOURS[style]
        axes.hlines(rows, own["success_rate_low"], own["success_rate_high"], colour)
        axes.plot(own["success_rate"], rows, MARKERS[style], color=colour, label=method)
    axes.axvline(scored["expert_success_rate"].mean(), **EXPERT_LINE)
    axes.set_yticks(range(len(faults)), faults)
    axes.set(xlim=(-0.03, 1.03), ylim=(len(faults) - 0.5, -0.5))
    return add_legend(figure)


def _by_fault(study: str) -> pd.DataFrame:
    scored = summary(study).sort_values("rate", kind="stable")
    names, is_faulty = scored["noise"].str.replace("_", " "), scored["rate"] > 0
    if scored.loc[is_faulty, "rate"].nunique() > 1:
        names += scored["rate"].map(" {:.0%}".format)
    return scored.assign(fault=names.where(is_faulty, "none"))
