"""No decision is made, or lost, by accident."""

import json
import shlex
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from tests.audit import arm
from tests.review.reviewing import (
    BROWSER,
    CLEAN,
    decisions,
    export,
    listed,
    open_list,
    press,
    reload,
    save_page,
    usn,
)
from usn.audit import audit_labels
from usn.demonstrations import write_demonstrations
from usn.noise import add_fault


@cache
def of_labels():
    """A stuck span, and then single errors."""
    logged, rows = CLEAN.actions.copy(), np.arange(400, 1400, 70)
    logged[130:170], logged[rows] = 1, (logged[rows] + 1) % 4
    return audit_labels(replace(CLEAN, actions=logged))


@cache
def of_channels():
    faulty = add_fault(arm.record(12), "offset", 0.1, channel=1).demonstrations
    return audit_labels(faulty)


@pytest.fixture
def page(open_page):
    return open_list(open_page(save_page(of_labels())), "faults")


def test_accepting_the_rest_or_a_shared_fault_keeps_a_rejection(page):
    press(page, "j", "r", "Shift+A")
    rejected = f"f{listed(page)[1]}"
    assert [key for key, value in decisions(page).items() if value == "reject"] == [rejected]
    assert len(decisions(page)) == len(listed(page))

    press(page, "u")
    open_list(page, "episodes").click("#list li[data-id]")
    press(page, "a")
    assert decisions(page)[rejected] == "reject" and len(decisions(page)) > 10


@pytest.mark.skipif(BROWSER == "firefox", reason="its driver sends two single clicks")
def test_a_double_click_decides_or_takes_back_one_fault(page):
    first, second, *_ = listed(page)
    # Moving scrolls the page, after which the button stays under the pointer.
    press(page, "j", "k")
    page.dblclick("#reject")
    assert decisions(page) == {f"f{first}": "reject"}

    press(page, "a")
    open_list(page, "decided").dblclick(".back >> nth=0")
    assert decisions(page) == {f"f{second}": "accept"}


def test_a_held_key_decides_one_fault(page):
    first = listed(page)[0]
    for _ in range(3):
        page.keyboard.down("a")
    assert decisions(page) == {f"f{first}": "accept"}


def test_a_fault_that_a_filter_hides_cannot_be_decided(page):
    page.fill("#episode", "no such")
    press(page, "Escape", "r", "d", "2")
    assert decisions(page) == {} and page.inner_text("#title") == "Nothing passes the filters."

    page.fill("#episode", "2")
    page.check("#undecided")
    (stuck,) = listed(page)
    press(page, "a", "r")
    assert decisions(page) == {f"f{stuck}": "accept"}


def test_a_wider_scope_holds_for_one_value(page):
    page.select_option("#scope", "fault")
    press(page, "2")
    assert len(whole := decisions(page)) > 30

    press(page, "3")
    assert sum(decisions(page)[key] != value for key, value in whole.items()) == 1
    page.select_option("#scope", "fault")
    press(page, "j")
    assert page.input_value("#scope") == "step"


def test_one_decision_is_found_and_taken_back_after_a_reload(page):
    first, second, *_ = listed(page)
    press(page, "r", "r", "3")
    reload(page)
    assert open_list(page, "decided").locator("#list li").count() == 3

    page.click("#list li:has-text('south') >> nth=0 >> .back")
    page.click(f"#list li[data-id='{first}']")
    press(page, "b")
    assert decisions(page) == {f"f{second}": "reject"}
    reload(page)
    press(page, "u")
    assert len(decisions(page)) == 2


def test_a_value_is_not_spread_over_another_channels_fault_and_a_wild_one_is_questioned(open_page):
    page = open_page(save_page(of_channels()))
    assert not page.locator("#scope :disabled").count()
    page.select_option("#scope", "fault")
    page.select_option("#channel", "2")
    assert page.input_value("#scope") == "step" and page.locator("#scope :disabled").count()

    page.fill("#value", "5000")
    press(page, "Enter")
    assert decisions(page) == {} and "5000 is outside the recorded" in page.inner_text("#warning")
    press(page, "Enter")
    assert list(decisions(page).values()) == [[None, None, 5000]]


def test_idle_ends_are_trimmed_as_the_page_says(open_page):
    write_demonstrations(
        add_fault(arm.record(10), "idle", 0.3, at="start", shortest=30).demonstrations,
        "arm.parquet",
    )
    usn("audit", "arm.parquet", "--out", "audit")
    page = open_list(open_page(), "faults")
    page.click(".chip[data-kind=idle]")

    def trimmed():
        export(page)
        Path("decisions.csv").replace("audit/decisions.csv")
        command = shlex.split(page.inner_text("#command"))[1:]
        count = json.loads(usn(*command, "--json"))["trimmed_steps"]
        assert f"trim up to {count} idle steps" in page.inner_text("#plan")
        return count

    assert page.locator("#list .state").all_inner_texts() == ["kept"] * 3
    press(page, "a")
    one = trimmed()
    page.check("#trim")
    assert page.locator("#list .state").all_inner_texts() == ["accepted", "trimmed", "trimmed"]
    assert trimmed() > one + 40
