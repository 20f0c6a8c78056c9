"""The figure of a study's returns."""

from math import ceil
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from usn.analysis.drawing import COLOURS, add_legend, draw_band, new_panel
from usn.analysis.statistics import headline_score

FEWEST_RATES_FOR_CURVES = 3
MOST_RATES_IN_A_ROW = 4
MOST_COLUMNS = 4
EXPERT_LINE: dict[str, Any] = {"color": "0.3", "ls": "--", "lw": 1, "label": "expert"}


def plot_returns(summary: pd.DataFrame) -> Figure:
    """Return against noise rate: a panel for each task and noise kind."""
    rates_in_a_panel = summary.groupby(["task", "noise"])["rate"].nunique().max()
    if (
        rates_in_a_panel < FEWEST_RATES_FOR_CURVES
        and summary["rate"].nunique() <= MOST_RATES_IN_A_ROW
    ):
        return _plot_by_method(summary)
    methods = list(summary["method"].unique())
    figure, panels = _panel_grid(summary)
    for axes, panel in panels:
        score = headline_score(panel)
        for method, points in panel.groupby("method", sort=False):
            line = points.sort_values("rate")
            bounds = line[f"{score}_low"], line[f"{score}_high"]
            draw_band(axes, line["rate"], line[score], bounds, method, methods.index(method))
        if score == "mean_return" and panel["expert_return"].notna().any():
            axes.axhline(panel["expert_return"].mean(), **EXPERT_LINE)
        axes.set(xlabel="noise rate", ylabel=score.replace("_", " "))
    return add_legend(figure)


def _plot_by_method(summary: pd.DataFrame) -> Figure:
    """With no curve to draw, each method gets a row, and each rate a colour."""
    rates = sorted(summary["rate"].unique())
    figure, panels = _panel_grid(summary, height=1.5 + 0.24 * summary["method"].nunique())
    for axes, panel in panels:
        score, methods = headline_score(panel), list(panel["method"].unique())
        for rate, points in panel.groupby("rate"):
            style = rates.index(rate)
            rows = points["method"].map(methods.index) + 0.25 * (style - (len(rates) - 1) / 2)
            axes.hlines(rows, points[f"{score}_low"], points[f"{score}_high"], COLOURS[style])
            axes.plot(points[score], rows, "o", color=COLOURS[style], label=f"noise rate {rate:g}")
        if score == "mean_return" and panel["expert_return"].notna().any():
            axes.axvline(panel["expert_return"].mean(), **EXPERT_LINE)
        axes.set_yticks(range(len(methods)), methods)
        axes.invert_yaxis()
        axes.set(xlabel=score.replace("_", " "))
    return add_legend(figure)


def _panel_grid(
    table: pd.DataFrame, height: float = 3.4
) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    tasks, kinds = list(table["task"].unique()), list(table["noise"].unique())
    columns = min(len(kinds), MOST_COLUMNS)
    rows_for_task = ceil(len(kinds) / columns)
    size = (3 + 4.4 * columns, 0.4 + height * rows_for_task * len(tasks))
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.add_gridspec(rows_for_task * len(tasks), columns)
    panels = []
    for (task, noise), panel in table.groupby(["task", "noise"], sort=False):
        row, column = divmod(kinds.index(noise), columns)
        place = grid[rows_for_task * tasks.index(task) + row, column]
        axes = new_panel(figure, place, f"{task}, {noise.replace('_', '-')} noise")
        panels.append((axes, panel))
    return figure, panels
