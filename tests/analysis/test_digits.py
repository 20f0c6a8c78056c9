"""Returns are printed with the digits that their scale needs."""

import re

import pandas as pd
import pytest

from tests.project import Project
from usn.analysis.statistics import compare, summarise
from usn.analysis.tables import describe_panel, difference_table, score_table


@pytest.mark.parametrize(
    ("scale", "score", "expert", "difference"),
    [
        (1000, "-330 [-457, -203]", "-50", "12 [12, 12]"),
        (10, "-3.3 [-4.6, -2.0]", "-0.5", "0.1 [0.1, 0.1]"),
        (1, "-0.33 [-0.46, -0.20]", "-0.05", "0.01 [0.01, 0.01]"),
        (0.01, "-0.0033 [-0.0046, -0.0020]", "-0.0005", "0.0001 [0.0001, 0.0001]"),
        (0, "0 [0, 0]", "0", "0 [0, 0]"),
    ],
)
def test_a_panels_scores_heading_and_differences_share_their_digits(
    scale, score, expert, difference
):
    results = pd.DataFrame(
        {"method": list("aabb"), "seed": [0, 1] * 2, "mean_return": [-0.34, -0.32, -0.328, -0.308]}
    ).assign(task="t", noise="n", rate=0, realised_rate=0, status="ok", extra_information="none")
    results = results.assign(mean_return=results["mean_return"] * scale, expert_return=-scale / 20)
    summary = summarise(results)
    assert score_table(summary)["0"].iloc[0] == score
    assert describe_panel(summary).endswith(f"(expert {expert})")
    assert difference_table(compare(results, ["a"]), summary)["0"].item() == difference


def test_blackjacks_returns_are_readable_wherever_they_are_printed(tmp_path):
    cards = {
        "environment": {"id": "Blackjack-v1"},
        "expert": {"kind": "ppo", "target_return": 0.9, "max_steps": 256, "round_steps": 256}
        | {"choice_episodes": 30, "n_envs": 4, "n_steps": 64, "batch_size": 64},
        "recording": {"steps": 300},
    }
    study = {"tasks": ["cards"], "methods": ["bc"], "rates": [0.45]}
    changes = {"study": study, "tasks": {"cards": cards}, "evaluation": {"episodes": 30}}
    smaller = {"training": {"updates": 20}, "correlation": {"tasks": []}}
    project = Project.create(tmp_path / "project", changes | smaller)

    output = project.run("kedro", "run")

    page = project.files("08_*/**/report.html")[-1].read_text()
    summary = project.table("summary").iloc[0]
    for text in (output, page):
        assert f"{summary['mean_return']:z.2f}" in text
        assert re.search(r"\(expert -?0\.\d\d+\)", text)
    assert re.search(r"scored -?0\.\d\d+ after", output)
    assert re.search(r"%</td><td>-?\d\.\d\d+</td></tr>", page)
    policy = project.files("06_models/**/policy.json")[-1]
    line = project.run("usn", "evaluate", policy, "--member", "0", "--episodes", "30")
    assert re.search(r"episodes: -?0\.\d\d+ \[", line)
