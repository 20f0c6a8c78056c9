"""The study's report: one HTML page that needs no other file."""

from base64 import b64encode

import pandas as pd
from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure

from usn.analysis.accuracy import TOLERANCE
from usn.analysis.compounding.figures import drift_table
from usn.analysis.drawing import to_png
from usn.analysis.statistics import ENOUGH_SEEDS
from usn.analysis.tables import (
    aggregate_table,
    describe_intervals,
    describe_panel,
    describe_success,
    difference_table,
    recall_table,
    score_table,
)
from usn.runtime.versions import library_versions


def render_report(
    study: str,
    results: pd.DataFrame,
    summary: pd.DataFrame,
    comparisons: pd.DataFrame,
    figure: Figure | bytes,
    drift: pd.DataFrame | None,
    drift_figure: Figure | bytes,
    aggregates: pd.DataFrame | None = None,
    correlation_figure: Figure | bytes = b"",
    settings: str = "",
) -> str:
    differences = dict(iter(comparisons.groupby(["task", "noise"], sort=False)))
    policies = dict(iter(results.groupby(["task", "noise"], sort=False)))
    panels = [
        {
            "heading": describe_panel(panel),
            "scores": score_table(panel),
            "success": _table_if_scored(panel, "success_rate"),
            "success_heading": describe_success(panel),
            "normalised": _table_if_scored(panel, "normalised_return"),
            "cloned": _table_if_scored(panel, "cloned_return"),
            "rmse": _table_if_scored(panel, "rmse"),
            "recall": recall_table(policies[key]),
            "differences": difference_table(differences[key], panel)
            if key in differences
            else None,
        }
        for key, panel in summary.groupby(["task", "noise"], sort=False)
    ]
    tasks = [] if drift is None else drift.groupby("task", sort=False)
    templates = Environment(loader=PackageLoader("usn.analysis"), autoescape=True)
    return templates.get_template("report.html").render(
        study=study,
        policies=summary["seeds"].sum(),
        seeds=sorted(set(summary["seeds"])),
        episodes=results["episodes"].max(),
        intervals=describe_intervals(summary),
        aggregates=None if aggregates is None or aggregates.empty else aggregate_table(aggregates),
        correlation_figure=b64encode(to_png(correlation_figure)).decode(),
        settings=settings,
        commits=results["commit"].dropna().unique().tolist() if "commit" in results else [],
        versions=library_versions(),
        enough_seeds=ENOUGH_SEEDS,
        tolerance=TOLERANCE if "rmse" in results else None,
        cautions=list_cautions(results),
        figure=b64encode(to_png(figure)).decode(),
        panels=panels,
        drifts={task: drift_table(table) for task, table in tasks},
        drift_figure=b64encode(to_png(drift_figure)).decode(),
    )


def _table_if_scored(panel: pd.DataFrame, score: str) -> pd.DataFrame | None:
    """The rows of the methods that have this score, if any has."""
    if score not in panel or panel[score].isna().all():
        return None
    return score_table(panel[panel.groupby("method")[score].transform("count") > 0], score)


def list_cautions(results: pd.DataFrame) -> list[str]:
    """What a reader must know before trusting the tables."""
    missed = results.loc[results["expert_reached_target"].eq(False), "task"].unique()
    cautions = [f"The {task} expert did not reach its target return." for task in missed]
    unplayed = results[results["episodes"].eq(0) & results["status"].eq("ok")]
    for task, rows in unplayed.groupby("task", sort=False):
        is_held_out = "held_out" in rows and rows["held_out"].notna().all()
        scored = "held-out episodes" if is_held_out else "the rows it was trained on"
        cautions.append(f"{task} has no simulator, so its score is agreement with {scored}.")
    if diverged := results["status"].eq("diverged").sum():
        cautions.append(f"{diverged} policies diverged; they are counted but not averaged.")
    return cautions
