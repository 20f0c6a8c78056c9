from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


def correlate_measures(*tables: "pd.DataFrame") -> tuple["pd.DataFrame", "pd.DataFrame", "Figure"]:
    import pandas as pd

    from usn.analysis.correlation.coefficients import correlate
    from usn.analysis.correlation.figures import plot_trends

    measurements = pd.concat(tables)
    return measurements, correlate(measurements), plot_trends(measurements)


def collect_detection(*tables: "pd.DataFrame") -> tuple["pd.DataFrame", "pd.DataFrame", "Figure"]:
    """Each task gives its AUROCs and then its selection."""
    import pandas as pd

    from usn.analysis.correlation.figures import plot_detection

    aurocs, selection = pd.concat(tables[::2]), pd.concat(tables[1::2])
    return aurocs, selection, plot_detection(aurocs, selection)
