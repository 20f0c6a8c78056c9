"""The page goes by episode, says what `usn apply` will do, and shows things as they are."""

import json
import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.audit import arm
from tests.audit.walker import NAMES, PUSHES
from tests.review.reviewing import (
    CLEAN,
    export,
    listed,
    open_list,
    plotted,
    press,
    save_log,
    save_page,
    usn,
)
from usn.audit import audit_labels
from usn.demonstrations import Demonstrations, write_demonstrations
from usn.noise import add_fault

ARM = arm.record(20, 80, task=60)


def titles(page):
    return page.evaluate("episodePlot.panels.map((panel) => panel.title)")


def test_episodes_are_ranked_and_the_plan_and_its_command_are_what_apply_does(open_page):
    actions = ARM.actions + np.outer(ARM.episodes >= 16, [0, 25, 0]).astype(np.float32)
    actions[80 * 3 + 30 : 80 * 3 + 60] = actions[80 * 3 + 29]
    faulty = replace(ARM, actions=actions, contradictions=("it claims 21 episodes",))
    write_demonstrations(faulty, "my arm.parquet")
    usn("audit", "my arm.parquet", "--out", "the audit")
    page = open_page("the audit/report.html")

    assert page.inner_text("#title").startswith("4 episodes: offset") and len(listed(page)) == 2
    ranked = page.locator("#list li[data-episode]").evaluate_all(
        "rows => rows.map(r => +r.dataset.episode)"
    )
    assert (set(ranked[:4]), ranked[4], len(ranked)) == ({16, 17, 18, 19}, 3, 20)
    page.click("#list li:has-text('21 episodes')")
    assert page.is_hidden("#plot") and page.is_hidden("#no-plot")

    page.click("#list li[data-episode='7']")
    assert set(titles(page)) == set(arm.JOINTS)
    before = page.inner_text("#plan")
    press(page, "s", "3", "Enter")
    page.click("#list li[data-episode='17']")
    press(page, "d")
    page.click("#list li[data-episode='3']")
    press(page, "r")
    assert (
        page.inner_text("#plan")
        == "usn apply will change 241 actions and drop 1 episode."
        != before
    )

    export(page)
    Path("decisions.csv").rename("the audit/decisions.csv")
    done = json.loads(usn(*shlex.split(page.inner_text("#command"))[1:], "--json"))
    assert (done["changed"], done["dropped_episodes"], done["output"]) == (
        241,
        1,
        "my arm_repaired.parquet",
    )


def test_a_sensors_fault_shows_its_column_and_why_it_is_only_offered(open_page):
    faulty = add_fault(ARM, "offset", 0.1, stream="state", channel=1, size=3).demonstrations
    page = open_page(save_page(audit_labels(faulty)))
    episode = page.evaluate("view.clip.episode")

    assert titles(page)[0] == "state: elbow" and "usual range" in page.inner_text("#legend")
    assert "only offered because no state is changed unasked" in page.inner_text("#effect")
    assert np.allclose(
        plotted(page, "suggested")[:80], ARM.observations[ARM.episodes == episode, 1], atol=3
    )


def test_a_merged_group_is_one_item_that_shows_its_conversion(open_page):
    faulty = add_fault(ARM, "convention", 0.3, consecutive=True).demonstrations
    page = open_page(save_page(audit_labels(faulty)))
    rows = ARM.episodes == page.evaluate("view.clip.episode")

    assert page.inner_text("#title").startswith("6 episodes: convention")
    column = arm.JOINTS.index(titles(page)[0].removeprefix("state: "))
    assert np.allclose(plotted(page, "suggested")[:80], ARM.observations[rows, column], atol=0.1)
    press(page, "a")
    assert "convert 6 episodes" in page.inner_text("#plan")


def test_the_map_shows_kinds_that_overlap_and_a_filter_leaves_the_other_whole(open_page):
    audit = audit_labels(add_fault(ARM, "offset", 0.05, channel=0).demonstrations)
    (offset,) = audit.faults.query("kind == 'offset'").to_dict("records")
    both = pd.DataFrame([offset, offset | {"id": 1, "kind": "gain"}]).astype(audit.faults.dtypes)
    page = open_page(save_page(replace(audit, faults=both)))

    def areas():
        cells = pd.DataFrame(page.evaluate("episodeMap.cells")).query("fill_color != '#e1e5eb'")
        return ((cells["right"] - cells["left"]) * (cells["top"] - cells["bottom"])).tolist()

    assert areas() == pytest.approx([0.85 * 40] * 2)
    for kind in ["offset", "gain"]:
        page.click(f".chip[data-kind={kind}]")
        assert areas() == pytest.approx([0.85 * 80])
        page.click(f".chip[data-kind={kind}]")


def test_a_label_is_said_to_stay_only_if_it_does(open_page):
    logged = CLEAN.actions.copy()
    logged[130:170], logged[370:410] = 1, 2
    logged[[380, 395]] = 3
    page = open_list(open_page(save_page(audit_labels(replace(CLEAN, actions=logged)))), "faults")

    assert "the label stays 'north'" in page.inner_text("#list")
    assert "the label is mostly 'west'" in page.inner_text("#list")


def test_where_the_audit_read_a_window_the_guide_lines_of_a_row_to_label_are_right(open_page):
    stream = np.random.default_rng(0)
    actions = stream.integers(4, size=(30, 60))
    places = PUSHES[actions].cumsum(axis=1).cumsum(axis=1)
    places = np.roll(places, 1, axis=1) * (np.arange(60) > 0)[:, None] + stream.normal(
        0, 0.02, places.shape
    )
    ends = np.zeros(1800, bool)
    recorded = Demonstrations(
        places.reshape(-1, 2).astype(np.float32),
        actions.ravel(),
        np.arange(1800) // 60,
        ends,
        ends,
        4,
    )
    audit = audit_labels(recorded)
    assert "a window of states was read" in " ".join(audit.findings)
    page = open_list(open_page(save_page(audit)), "proposed")

    for row in audit.proposed_rows[:8]:
        panels = page.evaluate(
            "episodePlot.panels.map((p) => p.traces.map((t) => t.values[view.at]))"
        )
        seen, levels = np.hsplit(np.array(panels), [1])
        assert np.abs(levels - seen).sum(axis=0).argmin() == recorded.actions[row]
        press(page, "j")
    assert titles(page)[0].startswith("acceleration of")


def test_a_poor_audit_marks_the_trusted_rows_that_it_doubts(open_page):
    rows = np.arange(5, len(CLEAN), 90)
    answers = CLEAN.actions[rows]
    answers[:6] = (answers[:6] + np.array([1, 2, 3, 1, 2, 3])) % 4
    save_log(CLEAN.actions)
    places = {"source_episode": 1000 + CLEAN.episodes[rows], "step": CLEAN.steps[rows]}
    pd.DataFrame(places).assign(action=np.array(NAMES)[answers]).to_csv("rows.csv", index=False)
    assert "Reliability: poor" in usn("audit", "log.csv", "--out", "audit", "--trusted", "rows.csv")
    page = open_list(open_page(), "faults")

    page.click(".chip[data-kind=trusted]")

    assert (
        sorted(page.evaluate("listing.items.map((item) => item.faults[0].row)"))
        == rows[:6].tolist()
    )
    assert "and the trusted row has" in page.inner_text("#title")
