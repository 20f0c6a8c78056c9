"""The study's figures. They are built without pyplot, so they need no display."""

import io

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from usn.analysis.statistics import estimate, headline_score

COLOURS = [mpl.colormaps["tab20"](i) for i in (*range(0, 20, 2), *range(1, 20, 2))]
MARKERS = "osD^vP<>X*h"


def to_png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=120)
    return buffer.getvalue()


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
            _draw_band(axes, line["rate"], line[score], bounds, method, methods.index(method))
        if score == "mean_return" and panel["expert_return"].notna().any():
            axes.axhline(panel["expert_return"].mean(), color="0.3", ls="--", lw=1, label="expert")
        axes.set(xlabel="noise rate", ylabel=score.replace("_", " "))
    return _add_legend(figure)


def plot_correlation(measurements: pd.DataFrame) -> Figure:
    """Loss (right axis) and calibration errors (left) against noise rate."""
    measures = [name for name in measurements["measure"].unique() if name != "loss"]
    figure, panels = _panel_grid(measurements)
    for axes, panel in panels:
        loss_axes = axes.twinx()
        for measure, values in panel.groupby("measure", sort=False):
            line = pd.DataFrame({r: estimate(v) for r, v in values.groupby("rate")["value"]}).T
            if measure == "loss":
                loss_axes.plot(line.index, line[0], color="black", ls="--", label="loss")
                loss_axes.fill_between(line.index, line[1], line[2], color="black", alpha=0.1, lw=0)
            else:
                style = measures.index(measure)
                _draw_band(axes, line.index, line[0], (line[1], line[2]), measure, style)
        axes.set(xlabel="noise rate", ylabel="calibration error", ylim=(0, None))
        loss_axes.set(ylabel="cross-entropy loss", ylim=(0, None))
    return _add_legend(figure)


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
        axes = figure.add_subplot(grid[tasks.index(task), kinds.index(noise)])
        axes.set_title(f"{task}, {noise.replace('_', '-')} noise", fontsize=11)
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
        panels.append((axes, panel))
    return figure, panels


def _draw_band(
    axes: Axes, rates: pd.Series, means: pd.Series, bounds: tuple, label: str, style: int
) -> None:
    colour, marker = COLOURS[style % len(COLOURS)], MARKERS[style % len(MARKERS)]
    axes.plot(rates, means, color=colour, marker=marker, markersize=4, label=label)
    axes.fill_between(np.asarray(rates), *bounds, color=colour, alpha=0.15, lw=0)


def _add_legend(figure: Figure) -> Figure:
    lines = {line.get_label(): line for axes in figure.axes for line in axes.get_lines()}
    figure.legend(lines.values(), map(str, lines), loc="outside right center", frameon=False)
    return figure
