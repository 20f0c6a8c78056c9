"""The figure of a study's returns."""

from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from usn.analysis.drawing import add_legend, new_panel, style_of
from usn.analysis.statistics import CONDITION, PANEL, by_unit, headline_score, summarise, unit_of

FEWEST_RATES_FOR_CURVES = 3
MOST_RATES_IN_A_ROW = 4
MOST_COLUMNS = 4
DOT_ALPHA = 0.45
EXPERT_LINE: dict[str, Any] = {"color": "0.3", "ls": "--", "lw": 1, "label": "expert"}


def plot_returns(results: pd.DataFrame) -> Figure:
    """A panel for each task and noise kind. Beside each mean is a dot for each expert or seed."""
    summary = summarise(results)
    n_rates = summary["rate"].nunique()
    rates_in_a_panel = summary.groupby(PANEL)["rate"].nunique().max()
    if rates_in_a_panel < FEWEST_RATES_FOR_CURVES and n_rates <= MOST_RATES_IN_A_ROW:
        height = 1.3 + (0.12 + 0.2 * n_rates) * summary["method"].nunique()
        (figure, panels), draw = _panel_grid(summary, height), _draw_by_method
    else:
        (figure, panels), draw = _panel_grid(summary), _draw_by_rate
    by_cell = results.groupby([*CONDITION, "method"])
    for axes, panel in panels:
        score = headline_score(panel)
        keys = panel[[*CONDITION, "method"]].itertuples(index=False, name=None)
        dots = [by_unit(by_cell.get_group(key), score).to_numpy() for key in keys]
        names = {score: "mean", f"{score}_low": "low", f"{score}_high": "high"}
        draw(axes, panel.assign(dots=dots).rename(columns=names), summary, score)
    figure.axes[-1].plot(
        [], [], ".", color="0.3", alpha=DOT_ALPHA, label=f"from one {unit_of(results)}"
    )
    return add_legend(figure, first=summary["method"].unique())


def _draw_by_rate(axes: Axes, panel: pd.DataFrame, summary: pd.DataFrame, score: str) -> None:
    methods, drawn = list(summary["method"].unique()), list(panel["method"].unique())
    # The methods stand side by side, within half of the smallest gap between two rates.
    step = np.diff(np.unique(summary["rate"])).min() / 2 / len(drawn)
    for method, points in panel.sort_values("rate").groupby("method", sort=False):
        colour, marker = style_of(methods.index(method))
        places = points["rate"] + step * (drawn.index(method) - (len(drawn) - 1) / 2)
        axes.plot(places, points["mean"], color=colour, marker=marker, markersize=4, label=method)
        axes.vlines(places, points["low"], points["high"], colour, lw=0.8)
        axes.plot(*_dots(places, points), ".", color=colour, alpha=DOT_ALPHA)
    if score == "mean_return" and panel["expert_return"].notna().any():
        axes.axhline(panel["expert_return"].mean(), **EXPERT_LINE)
    axes.set(xlabel="noise rate", ylabel=score.replace("_", " "))


def _draw_by_method(axes: Axes, panel: pd.DataFrame, summary: pd.DataFrame, score: str) -> None:
    """With no curve to draw, each method gets a row, and each rate a colour."""
    rates, methods = sorted(summary["rate"].unique()), list(panel["method"].unique())
    step = 0.8 / len(rates)
    for rate, points in panel.groupby("rate"):
        colour, _ = style_of(place := rates.index(rate))
        rows = points["method"].map(methods.index) + step * (place - (len(rates) - 1) / 2)
        axes.hlines(rows, points["low"], points["high"], colour, lw=0.8)
        axes.plot(
            points["mean"], rows, "D", markersize=5, color=colour, label=f"noise rate {rate:g}"
        )
        axes.plot(*_dots(rows + step / 3, points)[::-1], ".", color=colour, alpha=DOT_ALPHA)
    if score == "mean_return" and panel["expert_return"].notna().any():
        axes.axvline(panel["expert_return"].mean(), **EXPERT_LINE)
    axes.set_yticks(range(len(methods)), methods)
    axes.set(xlabel=score.replace("_", " "), ylim=(len(methods) - 0.4, -0.6))


def _dots(places: pd.Series, points: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    return np.repeat(places.to_numpy(), points["dots"].map(len)), np.hstack(list(points["dots"]))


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
