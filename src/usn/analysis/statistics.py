"""Means, intervals and paired differences.

Policies that learned from one expert's recording resemble each other. So where a study has
several experts, each counts as one observation: the mean of its seeds.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

PANEL = ["task", "noise"]
CONDITION = [*PANEL, "rate"]
# With fewer observations, two that happen to be equal would make any difference look certain.
ENOUGH_SEEDS = 3
SIGNIFICANCE = 0.05
# A policy fails if its normalised return is nearer to random play's than to the expert's.
FAILS_BELOW = 0.5
SCORES = ("mean_return", "normalised_return", "agreement", "cloned_return", "rmse", "success_rate")


class Estimate(NamedTuple):
    mean: float
    low: float
    high: float


def estimate(values: ArrayLike) -> Estimate:
    """The mean and its 95% interval by Student's t, ignoring NaN. One value has none."""
    sample = _known(values)
    if len(sample) < 2:
        return Estimate(sample[0] if len(sample) else np.nan, np.nan, np.nan)
    if sample[0] == sample[-1]:
        return Estimate(sample[0], sample[0], sample[0])
    quantile = stats.t.isf(SIGNIFICANCE / 2, len(sample) - 1)
    margin = quantile * sample.std(ddof=1) / len(sample) ** 0.5
    return Estimate(sample.mean(), sample.mean() - margin, sample.mean() + margin)


def estimate_share(outcomes: np.ndarray) -> Estimate:
    """The share of independent trials that succeeded, and Wilson's 95% interval."""
    trials = stats.binomtest(int(outcomes.sum()), len(outcomes))
    low, high = trials.proportion_ci(1 - SIGNIFICANCE, "wilson")
    return Estimate(float(outcomes.mean()), float(low), float(high))


def p_value(differences: ArrayLike) -> float:
    """Of the two-sided t test that their mean is 0; NaN if there are too few."""
    sample = _known(differences)
    if len(sample) < ENOUGH_SEEDS:
        return np.nan
    if sample[0] == sample[-1]:
        return float(sample[0] == 0)
    statistic = sample.mean() / sample.std(ddof=1) * len(sample) ** 0.5
    return float(2 * stats.t.sf(abs(statistic), len(sample) - 1))


def holm(p_values: pd.Series) -> pd.Series:
    """Adjusted so that the chance of any false finding among them is at most the level."""
    ordered = p_values.dropna().sort_values(kind="stable")
    adjusted = (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1)
    return adjusted.reindex(p_values.index)


def unit_of(results: pd.DataFrame) -> str:
    """The column that tells independent observations apart."""
    return "expert" if "expert" in results and results["expert"].nunique() > 1 else "seed"


def by_unit(results: pd.DataFrame, score: str) -> pd.Series:
    return results.groupby(unit_of(results))[score].mean()


def estimate_columns(name: str, values: ArrayLike) -> dict[str, float]:
    return dict(zip([name, f"{name}_low", f"{name}_high"], estimate(values), strict=True))


def summarise(results: pd.DataFrame) -> pd.DataFrame:
    """A row for each condition and method. Diverged policies are counted, not averaged."""
    rows = []
    keys = [*CONDITION, "method", "extra_information"]
    for key, policies in results.groupby(keys, sort=False):
        row = dict(zip(keys, key, strict=True)) | {
            "seeds": len(policies),
            "experts": policies["expert"].nunique() if "expert" in policies else 1,
            "diverged": (policies["status"] == "diverged").sum(),
            "realised_rate": policies["realised_rate"].mean(),
            "expert_return": policies["expert_return"].mean(),
        }
        for score in results.columns.intersection(SCORES):
            row |= estimate_columns(score, by_unit(policies, score))
        if "normalised_return" in policies:
            normalised = by_unit(policies, "normalised_return").dropna()
            row |= {"failed": (normalised < FAILS_BELOW).sum(), "failed_of": len(normalised)}
        if "expert_success_rate" in policies:
            row["expert_success_rate"] = policies["expert_success_rate"].mean()
        rows.append(row)
    summary = pd.DataFrame(rows)
    # A t interval can reach past the ends of a share.
    bounds = summary.columns.intersection(["success_rate_low", "success_rate_high"])
    return summary.assign(**summary[bounds].clip(0, 1))


def headline_score(table: pd.DataFrame) -> str:
    """Return where there is a simulator; otherwise agreement with the recordings."""
    return "mean_return" if table["mean_return"].notna().any() else "agreement"


def compare(results: pd.DataFrame, baselines: Sequence[str]) -> pd.DataFrame:
    """Each method minus each baseline, paired by seed. Two baselines are compared once.

    `p_adjusted` allows for all the comparisons on the same task and noise kind.
    """
    rows = []
    for condition, policies in results.groupby(CONDITION, sort=False):
        score, unit = headline_score(policies), unit_of(policies)
        by_seed = policies.pivot(index=list({unit, "seed"}), columns="method", values=score)
        for method, baseline in _pairs(policies, baselines):
            differences = (by_seed[method] - by_seed[baseline]).dropna()
            observed = differences.groupby(level=unit).mean()
            pair = (method, baseline, score, len(differences))
            rows.append((*condition, *pair, *estimate(observed), p_value(observed)))
    pair_columns = ["method", "baseline", "score", "seeds"]
    estimates = ["difference", "difference_low", "difference_high", "p_value"]
    table = pd.DataFrame(rows, columns=[*CONDITION, *pair_columns, *estimates])
    return table.assign(p_adjusted=table.groupby(PANEL)["p_value"].transform(holm))


def _pairs(policies: pd.DataFrame, baselines: Sequence[str]) -> list[tuple[str, str]]:
    """Where settings vary, a method meets the baseline's variant that has its own values."""
    described = policies.drop_duplicates("method").set_index("method")
    names = described.index.to_series()
    bases = described.get("base_method", names).fillna(names)
    settings = described.get("setting", pd.Series("", names.index)).fillna("")
    changes = {name: set(own.split("; ")) - {""} for name, own in settings.items()}
    return [
        (method, rival)
        for position, baseline in enumerate(baselines)
        for rival in names[bases == baseline]
        for method in names[~bases.isin(baselines[: position + 1])]
        if changes[rival] <= changes[method]
    ]


def _known(values: ArrayLike) -> np.ndarray:
    sample = np.sort(np.asarray(values, dtype=float))
    return sample[~np.isnan(sample)]
