from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def correlate_measures(*tables: "pd.DataFrame") -> tuple["pd.DataFrame", "pd.DataFrame", bytes]:
    import pandas as pd

    from usn.analysis.correlation.coefficients import correlate
    from usn.analysis.correlation.figures import plot_trends
    from usn.analysis.drawing import to_png

    measurements = pd.concat(tables)
    return measurements, correlate(measurements), to_png(plot_trends(measurements))


def collect_detection(*tables: "pd.DataFrame") -> tuple["pd.DataFrame", "pd.DataFrame", bytes]:
    """Each task gives its AUROCs and then its selection."""
    import pandas as pd

    from usn.analysis.correlation.figures import plot_detection
    from usn.analysis.drawing import to_png

    aurocs, selection = pd.concat(tables[::2]), pd.concat(tables[1::2])
    return aurocs, selection, to_png(plot_detection(aurocs, selection))
