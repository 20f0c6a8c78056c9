"""Figures and a table of compounding error."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from usn.analysis.drawing import COLOURS, add_legend, draw_band, new_grid, new_panel
from usn.runtime.digits import return_decimals

POLICY = ["task", "noise", "method", "rate", "seed"]
BANDS = {0.02: "under 2%", 0.05: "2-5%", 0.1: "5-10%", 0.2: "10-20%", 0.4: "20-40%", 1: "over 40%"}


def whole_episodes(drift: pd.DataFrame) -> pd.DataFrame:
    """Each policy's last horizon, with the `band` that its error on the expert's states is in."""
    whole = drift.drop_duplicates(POLICY, keep="last")
    bands = pd.cut(whole["expert_state_error"], [-1, *BANDS], labels=list(BANDS.values()))
    return whole.assign(band=bands)


def drift_table(drift: pd.DataFrame) -> pd.DataFrame:
    """For one task: its policies by band, as text. Means over policies, which share seeds."""
    whole = whole_episodes(drift)
    decimals = return_decimals(whole["lost_return"])
    rows = [
        (
            band,
            str(len(policies)),
            f"{policies['expert_state_error'].mean():.1%}",
            f"{policies['own_state_error'].mean():.1%}",
            f"{policies['lost_return'].mean():z.{decimals}f}",
        )
        for band, policies in whole.groupby("band", observed=True)
    ]
    columns = ["error", "policies", "on the expert's states", "on their own states", "return lost"]
    return pd.DataFrame(rows, columns=columns)


def plot_drift(drift: pd.DataFrame) -> Figure:
    """A row for each task. Each dot is a policy, coloured by its error on the expert's states."""
    tasks, error = drift.groupby("task", sort=False), "error on the expert's states"
    figure, grid = new_grid(max(len(tasks), 1), 3)  # There are none if every policy diverged.
    for row, (task, table) in enumerate(tasks):
        own = new_panel(figure, grid[row, 0], task, xlabel=error, ylabel="error on its own states")
        lost = new_panel(figure, grid[row, 1], task, xlabel=error, ylabel="return lost")
        growth = new_panel(
            figure, grid[row, 2], task, xlabel="horizon", ylabel="return lost so far"
        )
        own.axline((0, 0), slope=1, color="0.3", lw=1, ls="--")
        # An episode that has ended loses no more.
        curves = table.pivot(index=POLICY, columns="horizon", values="lost_return").ffill(axis=1)
        for band, policies in whole_episodes(table).groupby("band", observed=True):
            style = list(BANDS.values()).index(band)
            dots = {"s": 12, "color": COLOURS[style], "alpha": 0.6, "lw": 0}
            own.scatter(policies["expert_state_error"], policies["own_state_error"], **dots)
            lost.scatter(policies["expert_state_error"], policies["lost_return"], **dots)
            chosen = curves.loc[pd.MultiIndex.from_frame(policies[POLICY])]
            quartiles = chosen.quantile(0.25), chosen.quantile(0.75)
            draw_band(growth, chosen.columns, chosen.median(), quartiles, f"error {band}", style)
    return add_legend(figure, [f"error {band}" for band in BANDS.values()])


def plot_examples(solved: pd.DataFrame) -> Figure:
    """Cost in units of the error on the expert's states: T if errors stay put, T^2 at worst."""
    examples = solved.groupby("example", sort=False)
    figure, grid = new_grid(1, len(examples), height=3.4)
    for column, (name, table) in enumerate(examples):
        scales = {"xscale": "log", "yscale": "log"}
        axes = new_panel(
            figure, grid[column], name, xlabel="horizon T", ylabel="cost / ε", **scales
        )
        horizons = np.unique(table["horizon"])
        axes.plot(horizons, horizons**2, color="0.3", ls="--", lw=1, label="T², the bound")
        axes.plot(horizons, horizons, color="0.3", ls=":", lw=1, label="T, no compounding")
        for style, (epsilon, lines) in enumerate(table.groupby("epsilon")):
            costs = lines[["exact_cost", "simulated_cost", "standard_error"]]
            scaled = costs.div(lines["expert_state_error"], axis=0).assign(x=lines["horizon"])
            lecture, clone = (scaled[lines["policy"] == kind] for kind in ("lecture", "clone"))
            colour = COLOURS[style]
            axes.plot(
                lecture["x"], lecture["exact_cost"], color=colour, label=f"exact, ε = {epsilon:g}"
            )
            axes.plot(
                clone["x"], clone["exact_cost"], "x", color=colour, label=f"clone, ε ≈ {epsilon:g}"
            )
            axes.plot(
                lecture["x"],
                lecture["simulated_cost"],
                "o",
                color=colour,
                ms=4,
                label=f"rollouts, ε = {epsilon:g}",
            )
            axes.errorbar(
                lecture["x"],
                lecture["simulated_cost"],
                1.96 * lecture["standard_error"],
                ls="",
                color=colour,
            )
        axes.set_xticks(horizons, horizons)
        axes.minorticks_off()
    return add_legend(figure)
