"""A person's review, in a real browser: from the page to their own repaired file."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.audit import arm
from tests.audit.labelled import with_blanks
from tests.audit.walker import NAMES
from tests.formats.robots import FPS, save_lerobot
from tests.frames import lamp_demonstrations
from tests.review.reviewing import (
    CLEAN,
    click_on,
    export,
    listed,
    open_list,
    plotted,
    press,
    reload,
    save_log,
    save_page,
    usn,
)
from usn.audit import audit_labels, read_trusted
from usn.audit.review import contents, overview
from usn.demonstrations import import_demonstrations, write_demonstrations
from usn.noise import add_fault

HOSTILE = ("</script><b>", "=1+1", "west", "south")


def test_a_discrete_log_is_reviewed_and_comes_back_as_decided(open_page):
    logged = CLEAN.actions.copy()
    logged[CLEAN.episodes == 8] = np.array([2, 1, 0, 3])[logged[CLEAN.episodes == 8]]
    wrong_rows = [130, 200, 735, *range(800, 1400, 60)]
    logged[wrong_rows] = (logged[wrong_rows] + 1) % 4
    save_log(logged, HOSTILE)
    usn("audit", "log.csv", "--out", "audit")
    faults = pd.read_csv("audit/faults.csv")
    (swap,) = faults.loc[faults["kind"] == "swapped", "id"]
    page = open_list(open_page(), "faults")

    assert "Reliability: good" in page.inner_text("#verdict")
    assert listed(page)[0] == swap and len(listed(page)) == len(faults)
    assert "episode 1008: '</script><b>' and 'west' are swapped" in page.inner_text("#title")
    assert "source row 48" in page.inner_text("#cursor")
    assert "usual after </script><b>" in page.inner_text("#legend")
    assert "obs_<i>y" in page.text_content("#column")
    steps = np.flatnonzero([action is not None for action in plotted(page, "suggested")])
    assert np.array_equal(steps + 480, np.flatnonzero(logged != CLEAN.actions)[2:-11])
    click_on(page, "#plot", 0.9)
    page.wait_for_selector("#cursor:has-text('step 5')")

    page.fill("#episode", "1002")
    assert listed(page) == faults.loc[faults["episode"] == 2, "id"].tolist()
    page.fill("#episode", "")
    page.click(".chip[data-kind=scattered]")
    page.select_option("#sort", "episode")
    assert listed(page) == faults.loc[faults["kind"] == "scattered", "id"].tolist()
    page.keyboard.press("Shift+R")
    assert page.locator("#list .rejected").count() == len(wrong_rows)
    page.keyboard.press("u")
    assert page.locator("#list .rejected").count() == 0

    page.click("#list li >> nth=0")
    page.keyboard.press("r")
    page.click("#accept")
    page.keyboard.press("ArrowRight")
    page.click("#choices button:has-text('=1+1')")
    reload(page)
    assert page.inner_text("#progress") == "2 of 14 faults decided, 1 step set"

    export(page)
    usn("apply", "audit", "--out", "fixed.csv", "--decisions", "decisions.csv")
    expected = np.array(HOSTILE, object)[CLEAN.actions]
    expected[130], expected[736] = HOSTILE[logged[130]], "=1+1"
    fixed = pd.read_csv("fixed.csv")
    assert fixed["action"].tolist() == expected.tolist()
    assert fixed.drop(columns="action").equals(pd.read_csv("log.csv").drop(columns="action"))
    for table in ["decisions.csv", "fixed.csv.changes.csv", *Path("audit").glob("*.csv")]:
        cells = pd.read_csv(table, dtype=str, keep_default_na=False).stack()
        assert not cells.str.startswith("=").any()

    open_list(page, "proposed")
    assert "recorded" not in page.inner_text("#cursor")
    episode, step = pd.read_csv("audit/to_check.csv").iloc[0][["episode", "step"]]
    page.click(f"#choices button:has-text('{HOSTILE[CLEAN.actions[int(60 * episode + step)]]}')")
    export(page)
    again = usn("audit", "log.csv", "--out", "again", "--trusted", "decisions.csv", "--json")
    assert json.loads(again)["extra_information"] == "4 trusted rows"
    assert not pd.read_parquet("again/audit.parquet")["flagged"][130]


def test_a_robot_set_is_reviewed_beside_its_video(open_page):
    clean = arm.record(16, 80)
    logged = clean.actions[:, :2] + np.outer(clean.episodes >= 12, [0, 17]).astype(np.float32)
    logged[80 * 3 + 30 : 80 * 3 + 60] = logged[80 * 3 + 29]
    parts = [np.split(values, 16) for values in (clean.observations, logged)]
    episodes = [{"state": s, "action": a, "shade": range(80)} for s, a in zip(*parts, strict=True)]
    save_lerobot(episodes, "my robot", "v3.0", real_videos=True)
    usn("audit", "my robot", "--out", "audit")
    page = open_page()
    assert "From episode 12 on, 'wrist' is 17 too high." in page.inner_text("#verdict")

    page.click(".chip[data-kind=stuck]")
    assert page.evaluate("view.spans") == [[30, 60]]
    page.wait_for_function("document.querySelector('video').readyState > 1")
    start = page.evaluate("DATA.videos[3][0].start")
    assert start > 0
    moment = page.evaluate("document.querySelector('video').currentTime")
    assert moment == pytest.approx(start + 30.5 / FPS)
    page.click("#reject")
    page.select_option("#channel", "0")
    page.fill("#value", "-1.5")
    page.keyboard.press("Enter")

    page.click(".chip[data-kind=stuck]")
    click_on(page, "#map", 13.5 / 16)
    page.wait_for_selector("#title:has-text('episode 13')")
    assert np.allclose(plotted(page, "recorded"), logged[80 * 13 : 80 * 14, 1])
    assert np.allclose(plotted(page, "suggested"), clean.actions[80 * 13 : 80 * 14, 1], atol=0.5)
    assert np.allclose(plotted(page, "state"), clean.observations[80 * 13 : 80 * 14, 1], atol=0.01)
    page.click("#alike")
    assert len(listed(page)) == 4
    page.click("#accept-all")
    reload(page)
    export(page)

    usn("apply", "audit", "--out", "fixed", "--decisions", "decisions.csv")
    fixed = import_demonstrations("fixed").demonstrations.actions
    logged[80 * 3 + 30, 0] = -1.5
    assert np.array_equal(fixed[: 80 * 12], logged[: 80 * 12])
    assert np.allclose(fixed[80 * 12 :], clean.actions[80 * 12 :, :2], atol=0.5)
    usn("audit", "my robot", "--out", "again", "--trusted", "decisions.csv")
    again = np.stack(pd.read_parquet("again/audit.parquet")["suggested_action"])
    assert np.array_equal(again, fixed)


def test_image_observations_show_their_frames(open_page):
    clean = lamp_demonstrations(400, lamp_shows="the action just taken")
    audit = audit_labels(add_fault(clean, "scattered", 0.05).demonstrations)
    page = open_list(open_page(save_page(audit)), "faults")
    fault = audit.faults.set_index("id").loc[listed(page)[0]]
    after = page.locator(f"img[alt='step {fault['start'] + 1}, after it']")
    brightness = after.evaluate(
        """async (image) => {
            await image.decode();
            const pen = new OffscreenCanvas(40, 40).getContext("2d");
            pen.drawImage(image, 0, 0);
            return [5, 17, 29].map((x) => pen.getImageData(x, 15, 1, 1).data[0]);
        }"""
    )
    assert np.argmax(brightness) == clean.actions[100 * fault["episode"] + fault["start"]]


def test_an_audit_with_no_faults_says_so_in_a_notebook(open_page):
    Path("notebook.html").write_text(audit_labels(arm.record(10))._repr_html_(), encoding="utf-8")
    frame = open_page("notebook.html").frames[-1]
    assert "No fault was found" in frame.inner_text("#verdict")
    assert frame.is_disabled("#export")
    click_on(frame, "#map", 0.5)
    frame.wait_for_selector("#legend:has-text('recorded')")
    assert frame.inner_text("#title").startswith("episode")


def test_a_poor_audit_changes_nothing_until_a_fault_is_accepted(open_page):
    late = add_fault(CLEAN, "lag", 1, rows=2).demonstrations.actions
    save_log(late)
    usn("audit", "log.csv", "--out", "audit")
    page = open_page()
    assert "Reliability: poor" in page.inner_text("#verdict")
    assert "will not be applied" in page.inner_text("#effect")
    press(page, "a", "k")
    assert "will be applied" in page.inner_text("#effect")
    export(page)
    usn("apply", "audit", "--out", "fixed.csv", "--decisions", "decisions.csv")
    is_right = pd.read_csv("fixed.csv")["action"] == np.array(NAMES)[CLEAN.actions]
    assert is_right[CLEAN.steps < 58].all()


def test_a_page_that_is_too_large_keeps_the_strongest_and_says_so(open_page, monkeypatch):
    audit = audit_labels(add_fault(arm.record(), "offset", 0.3).demonstrations)
    monkeypatch.setattr(contents, "DATA_BYTES", 45_000)
    monkeypatch.setattr(overview, "MOST_FAULTS", 6)
    page = open_list(open_page(save_page(audit)), "faults")
    assert set(listed(page)) == set(audit.faults.nlargest(6, "score")["id"])
    assert len(page.text_content("#data")) < 46_000
    assert "the 3 weakest faults" in page.inner_text("#left-out")
    page.select_option("#sort", "score")
    page.click("#list li >> nth=-1")
    assert page.is_visible("#no-plot")
    page.click("#list li >> nth=0")
    assert page.is_visible("#plot")


def test_another_audit_does_not_inherit_decisions(open_page):
    faulty = add_fault(arm.record(12), "offset", 0.2).demonstrations
    page = open_page(save_page(audit_labels(faulty)))
    page.keyboard.press("r")
    save_page(audit_labels(replace(faulty, actions=2 * faulty.actions)))
    reload(page)
    assert page.inner_text("#progress").startswith("0 of")


def test_a_value_for_one_channel_leaves_the_others_to_their_faults(open_page):
    faulty = add_fault(arm.record(12), "offset", 0.1).demonstrations
    write_demonstrations(faulty, "arm.parquet")
    usn("audit", "arm.parquet", "--out", "audit")
    fault = pd.read_csv("audit/faults.csv").query("applied").iloc[0]
    other = int(fault["channel"] == 0)
    page = open_list(open_page(), "faults")
    page.click(f"#list li[data-id='{fault['id']}']")
    page.select_option("#channel", str(other))
    page.fill("#value", "-1.5")
    page.keyboard.press("Enter")
    page.click("#reject")
    export(page)

    usn("apply", "audit", "--out", "fixed.parquet", "--decisions", "decisions.csv")
    own = faulty.episodes == fault["episode"]
    fixed = import_demonstrations("fixed.parquet").demonstrations.actions[own]
    assert fixed[fixed != faulty.actions[own]].tolist() == [-1.5]


def test_a_recording_with_no_labels_opens_on_the_rows_to_label_and_its_rounds_add_up(open_page):
    blank, trusted = with_blanks(CLEAN, np.ones(len(CLEAN), bool)), None
    for so_far in (12, 24):
        (audit := audit_labels(blank, trusted=trusted)).save("audit")
        page = open_page()
        if trusted is not None:
            open_list(page, "proposed")
        assert "which action was taken?" in page.inner_text("#title")
        assert page.evaluate("episodePlot.panels[0].title").startswith("change of")
        for row in audit.proposed_rows[:12]:
            page.keyboard.press(str(CLEAN.actions[row]))
        export(page)
        trusted = read_trusted("decisions.csv")
        assert len(trusted) == so_far
    assert (audit_labels(blank, trusted=trusted).relabelled.actions == CLEAN.actions).mean() > 0.8


@pytest.mark.parametrize("recorded", [CLEAN, arm.record(12)], ids=["discrete", "continuous"])
def test_a_blank_is_shown_as_one_and_a_rejected_guess_is_no_trusted_row(open_page, recorded):
    audit_labels(with_blanks(recorded, recorded.steps % 5 > 0)).save("audit")
    page = open_list(open_page(), "faults")
    page.click("#list li:has(.applied)")

    assert "recorded blank · suggested" in page.inner_text("#cursor")
    assert "NaN" not in page.inner_text("body") and "undefined" not in page.inner_text("body")
    page.keyboard.press("r")
    assert page.evaluate("decisionsTable()").count("\n") == 2
