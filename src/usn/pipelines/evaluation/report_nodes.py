from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def plot_returns(summary: "pd.DataFrame") -> bytes:
    from usn.analysis import drawing, figures

    return drawing.to_png(figures.plot_returns(summary))


def plot_drift(drift: "pd.DataFrame") -> bytes:
    from usn.analysis import drawing
    from usn.analysis.compounding import figures

    return drawing.to_png(figures.plot_drift(drift))


def write_report(
    results: "pd.DataFrame",
    summary: "pd.DataFrame",
    comparisons: "pd.DataFrame",
    figure: bytes,
    drift: "pd.DataFrame | None" = None,
    drift_figure: bytes = b"",
    *,
    study: str,
) -> str:
    from usn.analysis.report import render_report

    return render_report(study, results, summary, comparisons, figure, drift, drift_figure)
