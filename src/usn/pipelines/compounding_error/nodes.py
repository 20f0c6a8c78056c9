from typing import TYPE_CHECKING

from usn.config.study import CompoundingSettings

if TYPE_CHECKING:
    import pandas as pd


def solve_examples(settings: CompoundingSettings) -> "pd.DataFrame":
    from usn.analysis.compounding import examples

    return examples.solve_examples(settings)
