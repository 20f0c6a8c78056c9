"""The figure of a study's returns."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from usn.analysis.drawing import COLOURS, add_legend, draw_band, new_panel
from usn.analysis.statistics import headline_score


def plot_returns(summary: pd.DataFrame) -> Figure:
    """Return against noise rate: a row of panels for each task, a column for each noise kind."""
    if summary["rate"].nunique() == 1:
        return _plot_one_rate(summary)
    methods = list(summary["method"].unique())
    figure, panels = _panel_grid(summary)
    for axes, panel in panels:
        score = headline_score(panel)
        for method, line in panel.sort_values("rate").groupby("method", sort=False):
            bounds = line[f"{score}_low"], line[f"{score}_high"]
            draw_band(axes, line["rate"], line[score], bounds, method, methods.index(method))
        if score == "mean_return" and panel["expert_return"].notna().any():
            axes.axhline(panel["expert_return"].mean(), color="0.3", ls="--", lw=1, label="expert")
        axes.set(xlabel="noise rate", ylabel=score.replace("_", " "))
    return add_legend(figure)


def _plot_one_rate(summary: pd.DataFrame) -> Figure:
    """With one rate there is no curve to draw, so each method gets a row."""
    figure, panels = _panel_grid(summary, height=1.5 + 0.24 * summary["method"].nunique())
    for axes, panel in panels:
        score = headline_score(panel)
        axes.hlines(panel["method"], panel[f"{score}_low"], panel[f"{score}_high"], COLOURS[0])
        axes.plot(panel[score], panel["method"], "o", color=COLOURS[0])
        axes.invert_yaxis()
        axes.set(xlabel=f"{score.replace('_', ' ')} at noise rate {panel['rate'].iloc[0]:g}")
    return figure


def _panel_grid(
    table: pd.DataFrame, height: float = 3.4
) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    tasks, kinds = list(table["task"].unique()), list(table["noise"].unique())
    size = (3 + 4.4 * len(kinds), 0.4 + height * len(tasks))
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.add_gridspec(len(tasks), len(kinds))
    panels = []
    for (task, noise), panel in table.groupby(["task", "noise"], sort=False):
        place = grid[tasks.index(task), kinds.index(noise)]
        axes = new_panel(figure, place, f"{task}, {noise.replace('_', '-')} noise")
        panels.append((axes, panel))
    return figure, panels
