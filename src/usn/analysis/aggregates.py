"""One figure for each method across a study's tasks, noise kinds and rates.

The measures are those of *Deep Reinforcement Learning at the Edge of the Statistical Precipice*.
"""

from collections.abc import Callable, Sequence
from itertools import permutations

import numpy as np
import pandas as pd
from scipy import stats

from usn.analysis.statistics import CONDITION, SIGNIFICANCE, Estimate, unit_of

RESAMPLES = 1000
COLUMNS = ["measure", "method", "baseline", "conditions", "value", "value_low", "value_high"]
# For each task: (resamples, observations, conditions).
Scores = list[np.ndarray]


def interquartile_mean(scores: Scores) -> np.ndarray:
    """The mean of the middle half of all the scores."""
    together = np.concatenate([own.reshape(len(own), -1) for own in scores], axis=1)
    return stats.trim_mean(together, 0.25, axis=1)


def probability_of_improvement(scores: Scores, rivals: Scores) -> np.ndarray:
    """That a run beats a run of the rival's, in a condition chosen at random. A tie counts half."""
    by_condition = [
        stats.rankdata(np.concatenate([own, theirs], 1), axis=1)[:, : own.shape[1]].mean(1)
        / theirs.shape[1]
        - (own.shape[1] + 1) / 2 / theirs.shape[1]
        for own, theirs in zip(scores, rivals, strict=True)
    ]
    return np.concatenate(by_condition, axis=1).mean(1)


def aggregate(results: pd.DataFrame, baselines: Sequence[str]) -> pd.DataFrame:
    """Of the normalised returns, for the first condition's methods, wherever they were all run.

    A policy that diverged scores 0, as a random one does.
    """
    scored = results.assign(score=results["normalised_return"].mask(results["status"] != "ok", 0))
    tables = _complete_tables(scored.dropna(subset="score"))
    if not tables:
        return pd.DataFrame(columns=COLUMNS)
    methods = list(tables[0].columns.unique("method"))
    count = sum(table[methods[0]].shape[1] for table in tables)
    stream = np.random.default_rng(0)
    # Row 0 is the sample itself. One draw serves every method and condition of a task, since they
    # share its experts and seeds.
    draws = [
        np.vstack([np.arange(len(own)), stream.integers(len(own), size=(RESAMPLES, len(own)))])
        for own in tables
    ]
    drawn = {m: [t[m].to_numpy()[d] for t, d in zip(tables, draws, strict=True)] for m in methods}

    def estimate(measure: Callable[..., np.ndarray], *names: str) -> Estimate:
        return _with_interval(measure(*map(drawn.get, names)), min(map(len, tables)))

    rows: list[tuple] = [("iqm", m, None, count, *estimate(interquartile_mean, m)) for m in methods]
    for method, baseline in permutations(methods, 2):
        if baseline in baselines:
            chance = np.clip(estimate(probability_of_improvement, method, baseline), 0, 1)
            rows.append(("probability_of_improvement", method, baseline, count, *chance))
    return pd.DataFrame(rows, columns=COLUMNS)


def _complete_tables(results: pd.DataFrame) -> list[pd.DataFrame]:
    """For each task, observations against (method, noise, rate), with no cell missing."""
    conditions = [own for _, own in results.groupby(CONDITION, sort=False)]
    methods = conditions[0]["method"].unique().tolist() if conditions else []
    shared = [own for own in conditions if set(methods) <= set(own["method"])]
    tables = []
    for _, own in pd.concat(shared).groupby("task", sort=False) if shared else ():
        table = own.pivot_table("score", unit_of(own), ["method", "noise", "rate"])
        tables.append(table[methods].dropna())
    return [table for table in tables if len(table)]


def _with_interval(values: np.ndarray, observations: int) -> Estimate:
    """Student's t on the bootstrap's standard error. Its percentiles run narrow on so few."""
    if observations < 2:
        return Estimate(values[0], np.nan, np.nan)
    error = values[1:].std() * (observations / (observations - 1)) ** 0.5
    margin = stats.t.isf(SIGNIFICANCE / 2, observations - 1) * error
    return Estimate(values[0], values[0] - margin, values[0] + margin)
