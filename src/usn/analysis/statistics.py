"""Means, intervals and paired differences over seeds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

CONDITION = ["task", "noise", "rate"]
# With fewer, a bootstrap interval is about the range, which excludes 0 too often by chance.
ENOUGH_SEEDS = 5
SCORES = ("mean_return", "normalised_return", "agreement", "cloned_return", "rmse")


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float


def estimate(values: ArrayLike) -> Estimate:
    """The mean and its 95% percentile bootstrap interval, ignoring NaN. One value has none."""
    sample = np.sort(np.asarray(values, dtype=float))
    sample = sample[~np.isnan(sample)]
    if len(sample) < 2:
        return Estimate(sample[0] if len(sample) else np.nan, np.nan, np.nan)
    if sample[0] == sample[-1]:
        return Estimate(sample[0], sample[0], sample[0])
    stream = np.random.default_rng(0)
    result = stats.bootstrap((sample,), np.mean, method="percentile", batch=1000, rng=stream)
    return Estimate(sample.mean(), *result.confidence_interval)


def estimate_columns(name: str, values: ArrayLike) -> dict[str, float]:
    return dict(zip([name, f"{name}_low", f"{name}_high"], estimate(values), strict=True))


def summarise(results: pd.DataFrame) -> pd.DataFrame:
    """A row for each condition and method. Diverged policies are counted, not averaged."""
    rows = []
    keys = [*CONDITION, "method", "extra_information"]
    for key, policies in results.groupby(keys, sort=False):
        row = dict(zip(keys, key, strict=True)) | {
            "seeds": len(policies),
            "diverged": (policies["status"] == "diverged").sum(),
            "realised_rate": policies["realised_rate"].mean(),
            "expert_return": policies["expert_return"].mean(),
        }
        for score in results.columns.intersection(SCORES):
            row |= estimate_columns(score, policies[score])
        rows.append(row)
    return pd.DataFrame(rows)


def headline_score(table: pd.DataFrame) -> str:
    """Return where there is a simulator; otherwise agreement with the recordings."""
    return "mean_return" if table["mean_return"].notna().any() else "agreement"


def compare(results: pd.DataFrame, baselines: Sequence[str]) -> pd.DataFrame:
    """Each method minus each baseline, paired by seed. Two baselines are compared once."""
    rows = []
    for condition, policies in results.groupby(CONDITION, sort=False):
        score = headline_score(policies)
        by_seed = policies.pivot(index="seed", columns="method", values=score)
        for position, baseline in enumerate(baselines):
            if baseline not in by_seed:
                continue
            for method in policies["method"].unique():
                if method not in baselines[: position + 1]:
                    differences = (by_seed[method] - by_seed[baseline]).dropna()
                    pair = (method, baseline, score, len(differences), *estimate(differences))
                    rows.append((*condition, *pair))
    pair_columns = ["method", "baseline", "score", "seeds"]
    estimates = ["difference", "difference_low", "difference_high"]
    return pd.DataFrame(rows, columns=[*CONDITION, *pair_columns, *estimates])
