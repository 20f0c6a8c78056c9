from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def plot_returns(summary: "pd.DataFrame") -> bytes:
    from usn.analysis import figures

    return figures.to_png(figures.plot_returns(summary))


def write_report(
    results: "pd.DataFrame",
    summary: "pd.DataFrame",
    comparisons: "pd.DataFrame",
    figure: bytes,
    *,
    study: str,
) -> str:
    from usn.analysis.report import list_cautions, render_report

    episodes = results["episodes"].max()
    return render_report(study, summary, comparisons, figure, list_cautions(results), episodes)
