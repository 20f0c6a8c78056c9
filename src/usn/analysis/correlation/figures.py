"""The correlation study's figures."""

from typing import get_args

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from usn.analysis.correlation.coefficients import measure_names
from usn.analysis.correlation.regressors import COVERAGE_ERROR
from usn.analysis.drawing import COLOURS, add_legend, draw_over_seeds, new_grid, new_panel
from usn.analysis.statistics import estimate
from usn.config.objectives import CalibrationKind

CURVE_POINTS = 20


def plot_trends(measurements: pd.DataFrame) -> Figure:
    """A row of panels for each task and axis, a column for each model. Loss is on the right axis.

    The measures that are not calibration errors, and so read no label, are dotted.
    """
    measures = [name for name in measure_names(measurements) if name != "loss"]
    models, rows = (
        measurements["model"].unique(),
        measurements.groupby(["task", "axis"], sort=False),
    )
    figure, grid = new_grid(len(rows), len(models), height=3.4 if len(rows) == 1 else 2.8)
    for row, ((task, axis), panels) in enumerate(rows):
        level = (
            "demonstrator's shortfall in return" if axis == "optimality" else f"{axis} noise rate"
        )
        for model, panel in panels.groupby("model", sort=False):
            place = grid[row, list(models).index(model)]
            axes = new_panel(figure, place, f"{task}: {model}", xlabel=level.replace("_", "-"))
            for style, measure in enumerate(measures):
                if panel[measure].isna().all():  # It is for the other sort of actions.
                    continue
                dashes = "-" if measure in (*get_args(CalibrationKind), COVERAGE_ERROR) else ":"
                draw_over_seeds(axes, panel, "level", measure, measure, style, ls=dashes)
            loss_axes = axes.twinx()
            draw_over_seeds(
                loss_axes, panel, "level", "loss", "loss", 0, color="black", ls="--", marker=""
            )
            axes.set(ylabel="uncertainty", ylim=(0, None))
            loss_axes.set(ylabel="loss", ylim=(0, None))
    return add_legend(figure)


def plot_detection(aurocs: pd.DataFrame, selection: pd.DataFrame) -> Figure:
    """For each task and noise kind: the scores' AUROC, and USN's selection through training."""
    scores = list(aurocs.columns.drop(["task", "noise", "rate", "seed"]))
    rows, rates = aurocs.groupby(["task", "noise"], sort=False), sorted(set(aurocs["rate"]))
    figure, grid = new_grid(len(rows), 2, height=2.6)
    for row, ((task, noise), panel) in enumerate(rows):
        title = f"{task}, {noise.replace('_', '-')} noise"
        left = new_panel(
            figure, grid[row, 0], title, xlabel="AUROC for wrong labels", xlim=(0, 1.02)
        )
        right = new_panel(
            figure, grid[row, 1], "USN's selection", xlabel="update", ylabel="share wrong"
        )
        left.axvline(0.5, color="0.3", lw=1)
        left.set_yticks(range(len(scores)), scores)
        left.invert_yaxis()
        for rate, runs in panel.groupby("rate"):
            style = rates.index(rate)
            means, lows, highs = np.array([estimate(runs[score]) for score in scores]).T
            places = np.arange(len(scores)) + 0.2 * (style - (len(rates) - 1) / 2)
            left.hlines(places, lows, highs, COLOURS[style])
            left.plot(means, places, "o", color=COLOURS[style], markersize=4)

            curves = selection[
                (selection[["task", "noise", "rate"]] == [task, noise, rate]).all(axis=1)
            ]
            updates = curves["update"].unique()
            shown = curves[curves["update"].isin(updates[:: 1 + len(updates) // CURVE_POINTS])]
            label = f"selected, rate {rate:g}"
            draw_over_seeds(right, shown, "update", "wrong_among_selected", label, style, marker="")
            everywhere = {"color": COLOURS[style], "ls": "--", "label": f"all rows, rate {rate:g}"}
            right.axhline(curves["wrong_share"].mean(), **everywhere)
        right.set(ylim=(0, 1))
    return add_legend(figure)
