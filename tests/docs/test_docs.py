"""The docs agree with the code and with docs/results/."""

import re
import shlex
import sqlite3
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from click.testing import CliRunner

import usn
from scripts.claims import beats, verdicts_on
from scripts.derived_results import DERIVED
from scripts.render_docs import PAGES, ROOT, render
from tests.audit import arm
from tests.formats.robots import save_lerobot
from usn.cli import main
from usn.config.tasks import EnvironmentSettings, RecordingSettings
from usn.demonstrations import read_demonstrations, write_demonstrations
from usn.environments.recording import record
from usn.environments.rollouts import random_actor
from usn.project.parameters import read_parameters
from usn.project.schema import Parameters

SETTINGS_PAGES = [ROOT / "docs/settings.md", ROOT / "docs/noise.md"]


def code_blocks(text, language):
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_tables_are_those_of_the_results_and_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    assert render(text) == text, "run `make docs`"
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", text):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@pytest.mark.parametrize("name", DERIVED)
def test_the_derived_results_are_up_to_date(name):
    stored = (ROOT / f"docs/results/{name}.csv").read_text(encoding="utf-8")
    assert DERIVED[name]().to_csv(index=False) == stored, "run `make docs`"


def blocks_by_page(language):
    found = {page.name: code_blocks(page.read_text(encoding="utf-8"), language) for page in PAGES}
    return {name: blocks for name, blocks in found.items() if blocks}


@pytest.fixture
def recordings():
    """The files that the docs start from."""
    lander, pilot = EnvironmentSettings(id="LunarLander-v3"), np.random.default_rng(0)
    walk = record(random_actor(4, pilot), lander, RecordingSettings(steps=200))
    table = pd.DataFrame(walk.observations).add_prefix("obs_").assign(action=walk.actions)
    table.assign(episode=walk.episodes).to_csv("recordings.csv", index=False)
    table.assign(done=walk.terminated.astype(int)).to_csv("log.txt", header=False, index=False)
    robot = arm.record(10, 60)
    parts = (np.split(values, 10) for values in (robot.observations, robot.actions[:, :2]))
    episodes = [{"state": s, "action": a, "shade": range(60)} for s, a in zip(*parts, strict=True)]
    save_lerobot(episodes, "my_robot", "v3.0")
    return walk


def test_a_table_becomes_an_exported_policy_in_ten_lines():
    first = blocks_by_page("python")["python.md"][0]
    assert len(first.splitlines()) <= 10 and ".export(" in first


@pytest.mark.parametrize("page", blocks_by_page("python"))
def test_the_python_examples_run(page, recordings):
    namespace = {}
    for block in blocks_by_page("python")[page]:
        exec(block, namespace)
    assert namespace.keys() > {"usn"}


def test_the_commands_run_from_a_csv_to_a_policy(tmp_path, recordings):
    """Sweeps are only parsed. tests/sweep runs them, at a size that a test can afford."""
    scripts = "".join(block for blocks in blocks_by_page("sh").values() for block in blocks)
    lines = [shlex.split(line, comments=True) for line in scripts.replace("\\\n", "").splitlines()]
    for name, *arguments in dict.fromkeys(tuple(line[1:]) for line in lines if line[:1] == ["usn"]):
        if name == "sweep":
            main.get_command(None, name).make_context(name, arguments)
        else:
            done = CliRunner().invoke(main, [name, *arguments])
            assert done.exit_code == 0, done.output
    assert usn.load_policy(tmp_path / "policy").probabilities(recordings.observations).shape == (
        200,
        4,
    )


def test_the_settings_pages_name_every_key_and_the_examples_are_valid():
    models = Parameters.model_json_schema()["$defs"].values()
    keys = {key for model in models for key in model["properties"]}
    text = "".join(page.read_text(encoding="utf-8") for page in SETTINGS_PAGES)
    assert keys - set(re.findall(r"\w+", text)) == set()
    for block in chain(*blocks_by_page("yaml").values()):
        assert read_parameters(str(ROOT / "conf"), None, yaml.safe_load(block)).study.parts


@pytest.mark.parametrize(
    ("gains", "better", "comparable"),
    [
        ([5, 9, 7, 8], "holds", "holds"),
        ([-90, 80, -70, 95], "within noise", "within noise"),
        ([-90, -80, -70, -95], "does not hold", "does not hold"),
        ([90, 80, 70, 95], "holds", "does not hold"),
        ([1, 30, 90], "within noise", "within noise"),
        ([1, 30, 90, 20, 40], "within noise", "within noise"),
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


def test_a_verdict_allows_for_the_other_claims_of_its_table():
    gains = {"old": [0] * 5, "new": [1, 2, 3, 4, 5], "same": [-1, 1, -1, 1, 0]}
    results = pd.DataFrame(gains).rename_axis("seed").reset_index()
    results = results.melt("seed", var_name="method", value_name="mean_return")
    claims = [beats("", "new", "old"), *[beats("", "same", "old")] * 5]
    assert (claims[0].verdict(results), verdicts_on(claims, results)[0]) == (
        "holds",
        "within noise",
    )


def test_the_repair_tutorial_finds_the_faults_that_it_adds():
    page = (ROOT / "docs/tutorial-repair.md").read_text(encoding="utf-8")
    exec(code_blocks(page, 'python title="make_recording.py"')[0], {})
    (command,) = re.findall(r"^\$ usn (audit .*)", page, re.MULTILINE)
    assert CliRunner().invoke(main, shlex.split(command)).exit_code == 0
    found = set(pd.read_csv("audit/faults.csv")[["kind", "episode"]].itertuples(index=False))
    assert found >= {("swapped", 11), ("swapped", 13), ("lag", 20), ("stuck", 30)}
    changed = pd.read_parquet("audit/audit.parquet").query("flagged")["episode"]
    assert set(changed) == {10, 11, 12, 13, 20, 30}


def test_a_format_is_added_in_under_forty_lines():
    page = (ROOT / "docs/own-format.md").read_text(encoding="utf-8")
    (module,) = code_blocks(page, 'python title="sqlite_log.py"')
    assert len(module.splitlines()) < 40
    Path("sqlite_log.py").write_text(module)
    exec(code_blocks(page, "python")[0], made := {})
    with closing(sqlite3.connect("walk.sqlite")) as database:
        made["log"].to_sql("steps", database, index=False)
        pd.DataFrame({"pilot": ["Ada"]}).to_sql("about", database)
    before = Path("walk.sqlite").read_bytes()

    for command in re.findall(r"^\$ usn (.*)", page, re.MULTILINE):
        done = CliRunner().invoke(main, shlex.split(command))
        assert done.exit_code == 0, done.output
    with closing(sqlite3.connect("fixed.sqlite")) as database:
        steps, about = (pd.read_sql(f"SELECT * FROM {t}", database) for t in ("steps", "about"))
    assert steps["key"].tolist() == made["true_keys"][made["log"]["episode"] != 3].tolist()
    assert about["pilot"].tolist() == ["Ada"] and Path("walk.sqlite").read_bytes() == before


def test_a_detector_is_added_in_under_thirty_lines():
    page = (ROOT / "docs/own-detector.md").read_text(encoding="utf-8")
    (module,) = code_blocks(page, 'python title="dropouts.py"')
    assert len(module.splitlines()) < 30
    Path("dropouts.py").write_text(module)
    clean = arm.record(12)
    logged = clean.actions.copy()
    logged[500:505] = 0
    write_demonstrations(replace(clean, actions=logged), "arm.parquet")

    (command,) = re.findall(r"^\$ usn (.*)", page, re.MULTILINE)
    done = CliRunner().invoke(main, shlex.split(command))
    assert done.exit_code == 0, done.output
    assert "episode 4, steps 20-24: every channel is 0 for 5 rows" in done.output
    repaired = read_demonstrations("audit/relabelled.parquet").actions
    np.testing.assert_allclose(repaired, clean.actions, atol=1)


def test_the_labelling_tutorial_goes_from_no_actions_to_a_policy_that_lands():
    page = (ROOT / "docs/tutorial-labelling.md").read_text(encoding="utf-8")
    for program, arguments in re.findall(r"^\$ (python|usn) (.*)", page, re.MULTILINE):
        if program == "python":
            exec(code_blocks(page, f'python title="{arguments}"')[0], {})
        else:
            done = CliRunner().invoke(main, shlex.split(arguments))
            assert done.exit_code == 0, done.output
    assert (pd.read_csv("labelled.csv")["action"] == pd.read_csv("keys.csv")["action"]).mean() > 0.9
    assert float(re.search(r"episodes: (\S+)", done.output)[1]) > 150
