from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.audit.walker import walk
from usn.audit import audit_labels, read_trusted
from usn.errors import UsnError
from usn.repair.trusted_rows import locate_trusted

DEMONSTRATIONS = walk(3, 10)


def locate(text, demonstrations=DEMONSTRATIONS):
    Path("trusted.csv").write_bytes(text.encode())
    rows, actions, _ = locate_trusted(read_trusted("trusted.csv"), demonstrations)
    return dict(zip(rows.tolist(), actions.tolist(), strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "episode,step,action\n0,4,1\n2,0,3\n",
        "0,4,1\n2,0,3\n",
        "episode,step,action\n0,4,1.0\n1,1,\n2,0,3.0\n0,4,1\n",
        "\ufeffChecked\r\n\r\nAction;Note;Step;Episode\r\nNorth;ok;4;0\r\n south ;;0;2\r\n;;;\r\n",
    ],
)
def test_a_table_means_the_same_however_it_was_saved(text):
    assert locate(text) == {4: 1, 20: 3}


def test_a_data_frame_with_gaps_is_read_like_a_file():
    table = pd.DataFrame({"episode": [0, 1, 2], "step": [4, 1, 0], "action": [1, np.nan, 3]})
    rows, actions, _ = locate_trusted(table, DEMONSTRATIONS)
    assert (rows.tolist(), actions.tolist()) == ([4, 20], [1, 3])


def test_labels_that_were_renumbered_on_import_keep_their_own_numbers():
    renumbered = replace(DEMONSTRATIONS, action_names=("1", "2", "3", "4"))
    assert locate("episode,step,action\n0,0,1\n0,1,4\n", renumbered) == {0: 0, 1: 3}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,0,1\n3,0,1", "episode at line 3 of trusted.csv is '3', but .* @0 to @2"),
        ("1,10,1", "episode 1 has steps 0 to 9"),
        ("1,0.5,1", "step at line 2"),
        ("0,0,4", "a number from 0 to 3"),
        ("0,0,up", "'up', not one of 'east'"),
        ("0,0,1\n0,0,2", "line 3 .* another action"),
        ("0,0,", "Fill in"),
    ],
)
def test_a_bad_row_is_refused_by_its_line(rows, message):
    with pytest.raises(UsnError, match=message):
        locate(f"episode,step,action\n{rows}\n")


def test_a_missing_column_is_named():
    with pytest.raises(UsnError, match="could be the step"):
        locate("episode,action\n0,1\n")


def test_proposals_reach_a_rare_kind_of_transition():
    clean = walk()
    rare = np.arange(5, 1200, 120)
    observations = clean.observations.copy()
    observations[rare + 1] += 30
    proposed = audit_labels(replace(clean, observations=observations)).proposed_rows
    assert np.isin(proposed[:10], [*rare, *rare + 1]).any()
