"""What a person does with the page."""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner

from tests.audit.walker import NAMES, walk
from usn.audit import render_report
from usn.cli import main

BROWSER = os.environ.get("USN_BROWSER", "chromium")
CLEAN = walk(24, 60, hold=0.5)


def usn(*arguments):
    done = CliRunner().invoke(main, arguments)
    assert done.exit_code == 0, done.output
    return done.stdout


def save_log(actions, names=NAMES):
    table = pd.DataFrame(CLEAN.observations, columns=["obs_x", "obs_<i>y"])
    table = table.assign(action=np.array(names)[actions], episode=1000 + CLEAN.episodes)
    table.to_csv("log.csv", index=False)


def save_page(audit):
    Path("page.html").write_text(render_report(audit), encoding="utf-8")
    return "page.html"


def listed(page):
    return page.locator("#list li[data-id]").evaluate_all("rows => rows.map(r => +r.dataset.id)")


def export(page):
    if BROWSER == "firefox":  # Its driver reports no download.
        Path("decisions.csv").write_text(page.evaluate("decisionsTable()"), encoding="utf-8")
        return
    with page.expect_download() as download:
        page.click("#export")
    download.value.save_as("decisions.csv")


def reload(page):
    page.reload()
    page.wait_for_selector("body[data-ready]")


def plotted(page, name):
    traces = page.evaluate("episodePlot.panels[0].traces")
    return next(trace["values"] for trace in traces if trace["name"] == name)


def click_on(page, figure, across):
    """At a share of its width, inside the axes."""
    width = page.locator(figure).bounding_box()["width"]
    page.click(figure, position={"x": 50 + across * (width - 62), "y": 60})


def open_list(page, name):
    page.click(f"[data-tab={name}]")
    return page


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def decisions(page):
    return dict(page.evaluate("[...decided]"))
