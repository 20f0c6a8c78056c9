from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


def plot_examples(solved: "pd.DataFrame") -> "Figure":
    from usn.analysis.compounding import figures

    return figures.plot_examples(solved)
