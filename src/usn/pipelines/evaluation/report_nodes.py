from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


def plot_returns(summary: "pd.DataFrame") -> "Figure":
    from usn.analysis import figures

    return figures.plot_returns(summary)


def plot_drift(drift: "pd.DataFrame") -> "Figure":
    from usn.analysis.compounding import figures

    return figures.plot_drift(drift)


def export_for_paper(
    summary: "pd.DataFrame", comparisons: "pd.DataFrame", aggregates: "pd.DataFrame"
) -> tuple[str, "Figure", "Figure"]:
    """The tables in LaTeX, and the figure of returns for each of two vector formats."""
    from usn.analysis.latex import render_tables

    return (
        render_tables(summary, comparisons, aggregates),
        plot_returns(summary),
        plot_returns(summary),
    )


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
