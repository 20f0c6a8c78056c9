"""Figures for a close look at one recording, or at one stack's training."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from usn.analysis.drawing import COLOURS, add_legend, draw_over_seeds, new_grid, new_panel
from usn.data.value import Demonstrations
from usn.policies.policy import PolicyStack


def plot_labels(demonstrations: Demonstrations, labels: np.ndarray, steps: int = 120) -> Figure:
    """The first steps' actions, with a cross wherever `labels` says otherwise."""
    demonstrations.action_space.require_discrete("plot_labels")
    figure, grid = new_grid(1, 2, height=2.4)
    axes = new_panel(figure, grid[:], "", xlabel="row")
    actions, names = demonstrations.actions[:steps], demonstrations.action_names
    differs = np.flatnonzero(labels[:steps] != actions)
    axes.step(range(len(actions)), actions, where="mid", color=COLOURS[0], label="action")
    axes.plot(differs, labels[differs], "x", color=COLOURS[3], label="other label")
    axes.set_yticks(range(demonstrations.n_actions), names)
    return add_legend(figure)


def plot_curves(policies: PolicyStack, curves: pd.DataFrame) -> Figure:
    """A panel for each logged term, and a line for each noise rate."""
    terms = curves.columns.drop(["member", "update"])
    rates = np.array([member["rate"] for member in policies.description.members])
    figure, grid = new_grid(-(-len(terms) // 3), 3, height=2.6)
    for place, term in enumerate(terms):
        axes = new_panel(figure, grid[place], term, xlabel="update")
        for style, (rate, lines) in enumerate(curves.groupby(rates[curves["member"]])):
            draw_over_seeds(axes, lines, "update", term, f"rate {rate:g}", style, marker="")
    return add_legend(figure)
