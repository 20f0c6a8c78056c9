from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd


def plot_examples(solved: "pd.DataFrame") -> bytes:
    from usn.analysis.compounding import figures
    from usn.analysis.drawing import to_png

    return to_png(figures.plot_examples(solved))
