"""The docs agree with the code and with docs/results/."""

import re

import pandas as pd
import pytest
import yaml

from scripts.claims import beats
from scripts.render_docs import PAGES, ROOT, render
from tests.project import TINY_STUDY
from tests.toy import SHIPPED_METHODS
from usn.config.base import merge, parse_settings
from usn.config.study import Parameters

SETTINGS_PAGE = (ROOT / "docs/settings.md").read_text(encoding="utf-8")


def code_blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_tables_are_those_of_the_results_and_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    assert render(text) == text, "run `make docs`"
    links = re.findall(r"\]\((?!http)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize(
    ("page", "result"), [("method.md", "loss"), ("d3rlpy.md", "demonstrations")]
)
def test_the_examples_run(page, result):
    namespace = {}
    for block in code_blocks((ROOT / "docs" / page).read_text(encoding="utf-8"), "python"):
        exec(block, namespace)
    assert result in namespace


def test_the_settings_page_names_every_key_and_its_examples_are_valid():
    models = Parameters.model_json_schema()["$defs"].values()
    keys = {key for model in models for key in model["properties"]}
    assert keys - set(re.findall(r"\w+", SETTINGS_PAGE)) == set()
    for block in code_blocks(SETTINGS_PAGE, "yaml"):
        parse_settings(
            Parameters, merge(TINY_STUDY | {"methods": SHIPPED_METHODS}, yaml.safe_load(block))
        )


@pytest.mark.parametrize(
    ("gains", "better", "comparable"),
    [
        ([5, 9, 7, 8], "holds", "holds"),
        ([-90, 80, -70, 95], "within noise", "within noise"),
        ([-90, -80, -70, -95], "does not hold", "does not hold"),
        ([90, 80, 70, 95], "holds", "does not hold"),
    ],
)
def test_a_verdict_follows_from_the_paired_interval(gains, better, comparable):
    rows = [
        {"method": method, "seed": seed, "mean_return": 300 * seed + gain * (method == "new")}
        for seed, gain in enumerate(gains)
        for method in ("new", "old")
    ]
    verdicts = [
        beats("", "new", "old", alike).verdict(pd.DataFrame(rows)) for alike in (False, True)
    ]
    assert verdicts == [better, comparable]
