"""How long a review page takes to list its faults, and to draw its plots.

python benchmarks/review_page.py AUDIT/report.html ...
"""

import shutil
import sys
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

REPEATS = 5
STOPWATCH = """new MutationObserver(() => {
    if (document.querySelector("#list li")) window.listed ??= performance.now();
    if (document.body?.dataset.ready) window.drawn ??= performance.now();
}).observe(document, { subtree: true, childList: true, attributeFilter: ["data-ready"] })"""

with sync_playwright() as playwright:
    program = shutil.which("chromium") or shutil.which("chromium-headless-shell")
    browser = playwright.chromium.launch(executable_path=program)
    for path in map(Path, sys.argv[1:]):
        times = []
        for _ in range(REPEATS):
            with browser.new_page() as page:
                page.add_init_script(STOPWATCH)
                page.goto(path.resolve().as_uri())
                page.wait_for_selector("body[data-ready]")
                times.append(page.evaluate("[window.listed ?? 0, window.drawn]"))
        listed, drawn = (
            f"{np.median(t):.1f} s ({min(t):.1f}-{max(t):.1f})" for t in np.transpose(times) / 1000
        )
        print(f"{path}: {path.stat().st_size / 1e6:.1f} MB, listed in {listed}, drawn in {drawn}")
