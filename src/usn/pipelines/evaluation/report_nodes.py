from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


def plot_returns(results: "pd.DataFrame") -> "Figure":
    from usn.analysis import figures

    return figures.plot_returns(results)


def plot_drift(drift: "pd.DataFrame") -> "Figure":
    from usn.analysis.compounding import figures

    return figures.plot_drift(drift)


def export_for_paper(
    results: "pd.DataFrame",
    summary: "pd.DataFrame",
    comparisons: "pd.DataFrame",
    aggregates: "pd.DataFrame",
    names: Mapping[str, str],
) -> tuple[str, "Figure", "Figure"]:
    """The tables in LaTeX, and the figure of returns for each of two vector formats."""
    from usn.analysis.latex import render_tables
    from usn.analysis.names import with_display_names

    shown = with_display_names(results, names)
    tables = (with_display_names(own, names) for own in (summary, comparisons, aggregates))
    return render_tables(*tables), plot_returns(shown), plot_returns(shown)


def write_report(
    results: "pd.DataFrame",
    summary: "pd.DataFrame",
    comparisons: "pd.DataFrame",
    figure: "Figure | bytes",
    drift: "pd.DataFrame | None" = None,
    drift_figure: "Figure | bytes" = b"",
    *,
    study: str,
    **more: Any,
) -> str:
    from usn.analysis.report import render_report

    return render_report(study, results, summary, comparisons, figure, drift, drift_figure, **more)
