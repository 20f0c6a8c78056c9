import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import usn
from tests.toy import best_actions, toy_observations

# A BCQ policy for the toy task, as format version 1 saved it. Never regenerate it.
VERSION_1 = Path(__file__).parent / "policy_format_1"


def test_a_version_1_policy_still_opens_and_acts():
    observations = toy_observations(300, seed=5)
    assert (
        usn.load_policy(VERSION_1).predict(observations) == best_actions(observations)
    ).mean() > 0.85


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 3}, "Upgrade usn"),
        ({"weights_sha256": "0"}, "not the file that policy.json was saved with"),
        ({"hidden": [3]}, "should have shape"),
    ],
)
def test_a_newer_or_damaged_policy_is_refused(tmp_path, changes, message):
    description = shutil.copytree(VERSION_1, tmp_path / "policy") / "policy.json"
    description.write_text(json.dumps(json.loads(description.read_text()) | changes))
    with pytest.raises(usn.UsnError, match=message):
        usn.load_policy(tmp_path / "policy")


@pytest.mark.parametrize(
    ("observations", "message"), [(np.zeros((2, 5)), "4 features"), ([np.nan] * 4, "NaN")]
)
def test_observations_that_do_not_fit_are_refused(observations, message):
    with pytest.raises(usn.UsnError, match=message):
        usn.load_policy(VERSION_1).predict(observations)
