import numpy as np
import pandas as pd
import pytest
from scipy import stats

from usn.analysis.figures import plot_returns
from usn.analysis.report import render_report
from usn.analysis.statistics import compare, estimate, holm, summarise
from usn.analysis.tables import difference_table, score_table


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


@pytest.mark.parametrize(("seeds", "is_starred"), [(2, False), (3, False), (5, True)])
def test_a_star_needs_enough_seeds(seeds, is_starred):
    results = results_of({"base": [0] * seeds, "new": range(1, seeds + 1)})
    assert difference_table(compare(results, ["base"]))["0.1"].item().endswith("*") == is_starred


def test_a_star_allows_for_the_number_of_comparisons():
    level = {f"level{number}": [-1, 1, -1, 1, 0] for number in range(5)}
    comparisons = compare(results_of({"base": [0] * 5, "new": range(1, 6), **level}), ["base"])
    assert comparisons["p_value"][0] == pytest.approx(stats.ttest_1samp(range(1, 6), 0).pvalue)
    assert comparisons["difference_low"][0] > 0
    assert not difference_table(comparisons)["0.1"].str.endswith("*").any()


def test_holms_correction():
    adjusted = holm(pd.Series([0.04, np.nan, 0.01, 0.03]))
    assert adjusted.tolist() == pytest.approx([0.06, np.nan, 0.03, 0.06], nan_ok=True)


def test_intervals_over_five_experts_cover_the_truth_where_those_over_their_seeds_do_not():
    """Experts differ as much as seeds do, and each has four seeds. The true mean is 0."""
    stream, studies = np.random.default_rng(0), 600
    returns = stream.normal(size=(studies, 1, 5)) + stream.normal(size=(studies, 4, 5))
    results = results_of(dict(enumerate(returns.reshape(studies, -1))))

    def coverage(table):
        summary = summarise(table.drop(columns=["normalised_return", "agreement"]))
        return summary.eval("mean_return_low < 0 < mean_return_high").mean()

    assert coverage(results.assign(expert=results["seed"] % 5)) == pytest.approx(0.95, abs=0.02)
    assert coverage(results) < 0.85


def test_a_variant_is_compared_with_the_baselines_variant_of_the_same_setting():
    results = results_of({name: [0, 1] for name in ("a_1", "a_2", "b_1", "b_2")})
    results[["base_method", "setting"]] = results["method"].str.split("_", expand=True)
    pairs = compare(results, ["a"])[["method", "baseline"]]
    assert pairs.to_numpy().tolist() == [["b_1", "a_1"], ["b_2", "a_2"]]


@pytest.mark.parametrize("rates", [[0.1], [0.1, 0.2, 0.3]])
def test_each_expert_is_a_dot_and_those_that_fail_are_counted(rates):
    returns = np.array([1, 1, 0.9, 0.7, 0.6, -0.4])
    one_rate = results_of({"base": returns}).assign(expert=[0, 0, 1, 1, 2, 2])
    results = pd.concat(one_rate.assign(rate=rate, normalised_return=returns) for rate in rates)
    assert score_table(summarise(results))["0.1"].item().endswith("] (1 of 3 fail)")
    (dots, _) = (own for own in plot_returns(results).axes[0].lines if own.get_marker() == ".")
    drawn = dots.get_xydata()[:, int(len(rates) > 1)]
    assert drawn == pytest.approx([1, 0.8, 0.1] * len(rates))
