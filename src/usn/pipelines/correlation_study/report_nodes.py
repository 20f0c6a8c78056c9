from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def correlate_measures(*measurements: "pd.DataFrame") -> tuple["pd.DataFrame", bytes]:
    import pandas as pd

    from usn.analysis.correlation import correlate
    from usn.analysis.figures import plot_correlation, to_png

    combined = pd.concat(measurements)
    return correlate(combined), to_png(plot_correlation(combined))
