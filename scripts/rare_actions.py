"""The figure of why the negative loss rescues rare actions."""

import pandas as pd
import torch
from matplotlib.figure import Figure

from usn.analysis.drawing import add_legend, new_grid, new_panel, style_of
from usn.objectives import GCE, USN, CrossEntropy, Objective

N_ACTIONS, SMOOTHING = 4, 0.5
# A threshold of 0 selects every row, as the largest losses always are.
OBJECTIVES: dict[str, tuple[str, Objective]] = {
    "bc": ("BC", CrossEntropy()),
    "bc_gce": ("GCE", GCE()),
    **{
        f"bc_usn_negative_weight_{weight}".replace(".", "p"): (
            f"USN, λ = {weight}",
            USN(negative_weight=weight, threshold=0, smoothing=SMOOTHING),
        )
        for weight in (0.01, 0.1, 1)
    },
}


def plot_rare_actions(results: pd.DataFrame) -> Figure:
    figure, grid = new_grid(1, 2, height=3.4)
    pulls = new_panel(
        figure,
        grid[0],
        "The pull toward a row's label",
        xlabel="probability of the label",
        ylabel="gradient",
        xscale="log",
    )
    recalls = new_panel(
        figure, grid[1], "Clean labels, a dot for each expert", ylabel="lowest recall of an action"
    )
    clean = results[results["rate"] == 0]
    for place, (method, (name, objective)) in enumerate(OBJECTIVES.items()):
        colour, _ = style_of(place)
        pulls.plot(
            *pull_on_label(objective), color=colour, label=name, ls="--" if place == 2 else "-"
        )
        own = clean[clean["method"] == method]
        spread = (own["expert"] - own["expert"].mean()) / 25
        recalls.plot(
            place + spread, own.filter(like="recall_").min(axis=1), "o", color=colour, alpha=0.6
        )
    recalls.set_xticks(
        range(len(OBJECTIVES)), [name.replace(", ", "\n") for name, _ in OBJECTIVES.values()]
    )
    return add_legend(figure)


def pull_on_label(objective: Objective) -> tuple[torch.Tensor, torch.Tensor]:
    """How hard a row lowers the logit of the one action that holds the rest of the probability.

    It is averaged over the draws of the complementary action.
    """
    label, draws = (
        torch.logspace(-4, -0.01, 100),
        (torch.arange(N_ACTIONS - 1) + 0.5) / (N_ACTIONS - 1),
    )
    probabilities = torch.stack([label, 1 - label, *[label * 1e-3] * (N_ACTIONS - 2)], -1)
    logits = probabilities.log().requires_grad_()
    rows = logits[:, None].expand(-1, len(draws), -1)
    actions = torch.zeros(rows.shape[:2], dtype=torch.long)
    objective(rows, actions, draws=draws.expand_as(actions)).total.sum().backward()
    assert logits.grad is not None
    return label, logits.grad[:, 1]
