import numpy as np
import pandas as pd
import pytest

from usn.analysis.report import render_report
from usn.analysis.statistics import compare, estimate, summarise
from usn.analysis.tables import difference_table


def results_of(returns):
    rows = [
        {"method": method, "seed": seed, "mean_return": value}
        for method, values in returns.items()
        for seed, value in enumerate(values)
    ]
    table = pd.DataFrame(rows).assign(
        task="t", noise="symmetric", rate=0.1, extra_information="none"
    )
    status = np.where(table["mean_return"].isna(), "diverged", "ok")
    return table.assign(
        status=status, realised_rate=0.1, expert_return=1, normalised_return=0, agreement=1
    )


def test_the_interval_is_the_normal_one_for_a_large_sample():
    sample = np.random.default_rng(0).normal(10, 2, 400)
    margin = 1.96 * sample.std() / 20
    assert estimate(sample) == pytest.approx(
        sample.mean() + np.array([0, -margin, margin]), abs=0.01
    )


def test_one_seed_has_no_interval():
    assert estimate([3.0]) == pytest.approx((3, np.nan, np.nan), nan_ok=True)


def test_differences_are_paired_by_seed():
    results = results_of({"base": [0, 100, 200, 300], "new": [1, 101, 201, 301]})
    (row,) = compare(results.sample(frac=1, random_state=0), ["base", "absent"]).itertuples()
    assert (row.method, row.difference, row.difference_low, row.difference_high) == ("new", 1, 1, 1)


def test_a_diverged_policy_is_counted_and_not_averaged():
    (row,) = summarise(results_of({"base": [2, np.nan, 4]})).itertuples()
    assert (row.seeds, row.diverged, row.mean_return) == (3, 1, 3)


def test_names_stay_text_in_the_report():
    results = results_of({"base": [0, 1], "<script>": [1, 2]})
    results = results.assign(episodes=1, expert_reached_target=True)
    page = render_report(
        "<b>", results, summarise(results), compare(results, ["base"]), b"", None, b""
    )
    assert "<script>" not in page and "&lt;script&gt;" in page and "<b>" not in page


@pytest.mark.parametrize(("seeds", "is_starred"), [(3, False), (5, True)])
def test_a_star_needs_five_seeds(seeds, is_starred):
    results = results_of({"base": [0] * seeds, "new": range(1, seeds + 1)})
    assert difference_table(compare(results, ["base"]))["0.1"].item().endswith("*") == is_starred
