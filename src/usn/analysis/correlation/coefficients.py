"""Correlation coefficients of the measured trends."""

from itertools import product

import numpy as np
import pandas as pd
from scipy import stats

from usn.analysis.statistics import estimate_columns, p_value

PANEL = ["task", "model", "axis"]


def measure_names(measurements: pd.DataFrame) -> list[str]:
    return list(measurements.columns.drop([*PANEL, "level", "seed"]))


def correlate(measurements: pd.DataFrame) -> pd.DataFrame:
    """Each measure against the level and the loss: a coefficient per seed, then their estimate.

    `moves` counts the seeds in which the measure changes at all; the others have no coefficient.
    """
    rows = []
    for key, panel in measurements.groupby(PANEL, sort=False):
        by_seed = [curve for _, curve in panel.groupby("seed")]
        for measure, against in product(measure_names(measurements), ("level", "loss")):
            if measure == against:
                continue
            varying = [c for c in by_seed if c[[measure, against]].nunique().min() > 1]
            row = dict(zip(PANEL, key, strict=True))
            row |= {"measure": measure, "against": against, "moves": len(varying)}
            for name, test in [("pearson", stats.pearsonr), ("spearman", stats.spearmanr)]:
                coefficients = [test(c[measure], c[against]).statistic for c in varying]
                estimated = estimate_columns(name, coefficients)
                row |= {column: np.clip(value, -1, 1) for column, value in estimated.items()}
                row[f"{name}_p_value"] = p_value(coefficients)
            rows.append(row)
    return pd.DataFrame(rows)
