"""Figures across tasks, with rliable as the reference; and the tables for a paper."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from rliable import metrics

from usn import UsnError
from usn.analysis.aggregates import aggregate
from usn.analysis.latex import render_tables
from usn.analysis.names import with_display_names
from usn.analysis.statistics import compare, summarise

CONDITIONS = list(product(["lander", "pole"], [0.1, 0.3, 0.5]))


def results_of(scores):
    """From (runs, conditions) scores by method."""
    rows = [
        {"method": method, "seed": run, "task": task, "rate": rate, "normalised_return": score}
        for method, table in scores.items()
        for run, own in enumerate(table)
        for (task, rate), score in zip(CONDITIONS, own, strict=True)
    ]
    fixed = {"noise": "symmetric", "status": "ok", "extra_information": "none", "agreement": 1}
    return (
        pd.DataFrame(rows)
        .assign(**fixed, realised_rate=0, expert_return=1)
        .eval("mean_return = normalised_return")
    )


def test_the_measures_are_rliables():
    # Rounded, so that there are ties.
    old, new = np.random.default_rng(0).normal([[[0.5]], [[0.7]]], 0.3, (2, 7, 6)).round(1)
    table = aggregate(results_of({"old": old, "new": new}), ["old"])
    expected = [
        *map(metrics.aggregate_iqm, (old, new)),
        metrics.probability_of_improvement(new, old),
    ]
    assert table["value"].tolist() == pytest.approx(expected)
    assert table["method"].tolist() == ["old", "new", "new"] and set(table["conditions"]) == {6}


def test_the_iqms_interval_covers_the_truth_with_five_runs():
    stream, hits = np.random.default_rng(0), 0
    for _ in range(60):
        # A run is as lucky in one of a task's conditions as in the others.
        scores = stream.normal(size=(5, 2)).repeat(3, axis=1)
        (row,) = aggregate(results_of({"only": scores}), []).itertuples()
        hits += row.value_low < 0 < row.value_high
    assert hits >= 54


def test_a_condition_that_lacks_a_method_is_left_out_and_a_diverged_policy_scores_0():
    results = results_of({"old": np.ones((4, 6)), "new": np.ones((4, 6))})
    results.loc[results["method"] == "new", ["status", "normalised_return"]] = "diverged", np.nan
    table = aggregate(results.query("method == 'old' or task == 'lander'"), ["old"])
    assert table["value"].tolist() == [1, 0, 0] and set(table["conditions"]) == {3}


def test_names_stay_text_in_latex():
    results = results_of({"old": np.eye(6), r"\input{x}_50%": -np.eye(6)})
    text = render_tables(summarise(results), compare(results, ["old"]), aggregate(results, ["old"]))
    assert r"\textbackslash{}input\{x\}\_50\% & $-$0.17 {[}" in text and r"\input" not in text
    assert text.count(r"\begin{table}") == text.count(r"\end{table}") == 5


def test_a_paper_gets_display_names_and_the_best_in_bold():
    results = results_of({"bc": np.zeros((4, 6)), "bc_usn": np.ones((4, 6)), "mine": np.eye(4, 6)})
    tables = summarise(results), compare(results, ["bc"]), aggregate(results, ["bc"])
    text = render_tables(*(with_display_names(own, {"mine": "Ours & co"}) for own in tables))
    assert r"BC-USN & \textbf{1" in text and r"Ours \& co & BC & " in text
    bold = [line for line in text.splitlines() if r"\textbf" in line]
    assert [(line.split(" ")[0], line.count(r"\textbf")) for line in bold] == [
        *[("BC-USN", 3)] * 2,
        ("BC-USN", 1),
    ]
    with pytest.raises(UsnError, match="one name"):
        with_display_names(results, {"mine": "BC"})
