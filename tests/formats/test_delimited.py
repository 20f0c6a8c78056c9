import io
import re

import numpy as np
import pandas as pd
import pytest

from tests.formats.recording import (
    ACTIONS,
    EPISODES,
    OBSERVATIONS,
    assert_is_the_recording,
    says,
)
from usn.demonstrations import import_demonstrations
from usn.errors import UsnError

CLEAN = """\
obs_0,obs_1,action,done
-1.0,-0.75,0,false
-0.5,-0.25,2,false
0.0,0.25,1,true
1.0,1.25,1,false
1.5,1.75,0,true
"""
HEADER, BODY = CLEAN.split("\n", 1)
LINES = CLEAN.splitlines()

SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "aligned with spaces": "# " + CLEAN.replace(",", "   "),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": re.sub(r"(-?\d)\.(\d+)", r'"\1,\2"', CLEAN),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "capitals": CLEAN.upper().replace("_", " "),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,,\n\n"),
    "title": "Flights of 3 May,,,\nExported,2024,,\n,,,\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "index column": "\n".join(f"{at - 1 if at else ''},{line}" for at, line in enumerate(LINES)),
    "trailing columns": CLEAN.replace("\n", ",,\n"),
    "repeated header": "\n".join([*LINES[:4], HEADER, *LINES[4:]]),
    "typographic minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "a title among the cells": "\n".join(
        [f"{HEADER},note", *(f"{own},action" for own in LINES[1:])]
    ),
    "blank for false": CLEAN.replace("false", ""),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_as_people_save_it_gives_the_clean_result(import_text, form):
    assert_is_the_recording(import_text(SAVED_AS[form]))


def test_skipped_lines_and_unused_columns_are_reported(import_text):
    assert says(import_text(SAVED_AS["title"]), "Skipped 2 lines")
    assert says(import_text(SAVED_AS["index column"]), "Did not use '0'")


@pytest.mark.parametrize("header", ["", "0,1,2,3\n"])
def test_columns_without_names_count_from_zero(import_text, header):
    mapping = {"observation": ["0-1"], "action": ["2"], "done": ["3"]}
    assert_is_the_recording(import_text(header + BODY, mapping=mapping))


def test_a_table_without_known_names_gets_a_map_to_start_from(import_text):
    with pytest.raises(UsnError, match='--map "observation=x,y"'):
        import_text("x,y,action\n1,2,0\n3,4,1\n")


def test_the_suggested_map_observes_no_index_or_clock(import_text):
    with pytest.raises(UsnError, match='--map "observation=x,y" --map "action=key"'):
        import_text(",x,y,key,time\n0,1,2,0,0.1\n1,3,4,1,0.2\n")


def test_a_mapping_takes_wildcards_in_any_case_and_can_switch_a_role_off(import_text):
    imported = import_text(
        "Pos X,Pos Y,Key,done\n1,2,0,7\n3,4,1,7\n",
        mapping={"observation": ["pos*"], "action": ["key"], "done": []},
    )
    assert imported.demonstrations.observations.tolist() == [[1, 2], [3, 4]]


def test_numbered_columns_are_ordered_by_number(import_text):
    imported = import_text("obs_10,obs_9,action\n10,9,0\n10,9,1\n")
    assert imported.demonstrations.observations[0].tolist() == [9, 10]


@pytest.mark.parametrize(
    "printed",
    [
        str,
        repr,
        lambda vector: str(vector.tolist()),
        lambda vector: str(tuple(vector)),
        lambda vector: str(vector[:, None]),
        lambda vector: " ".join(map(str, vector)),
        lambda vector: "; ".join(map(str, vector)).replace(".", ","),
    ],
)
def test_a_vector_may_be_printed_in_one_cell(import_text, printed):
    table = {"state": [*map(printed, OBSERVATIONS)], "action": ACTIONS, "episode": EPISODES}
    assert_is_the_recording(import_text(pd.DataFrame(table).to_csv(index=False)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('obs,action\n"1,234",0\n0.5,1\n', 1234),
        ("obs;action\n1,234;0\n0,5;1\n", 1.234),
        ("obs;action\n1.234,5;0\n0,5;1\n", 1234.5),
    ],
)
def test_the_rest_of_the_table_settles_what_a_comma_means(import_text, text, expected):
    assert import_text(text).demonstrations.observations[0, 0] == np.float32(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("0,1,2\n3,4,1\n", "could be a header or a step"),
        (HEADER, "no rows"),
        (CLEAN.replace("-0.25", ""), "'obs_1' at line 3 is missing"),
        (CLEAN.replace("-0.25", "1e60"), "'obs_1' at line 3 .* too large"),
        (CLEAN.replace("-0.25", "n.a."), "'obs_1' at line 3 is 'n.a.', not a number"),
        (CLEAN.replace("-0.25", "(0.25)"), "line 3 .* could be a negative number"),
        (CLEAN.replace(",2,", ",two,"), "'action' at line 3 is 'two'"),
        (CLEAN.replace("-0.25", "-0,25"), "line 3 has 5 cells"),
        (CLEAN.replace("-0.25", '"-0.25'), "line 3 cannot be split"),
        (CLEAN.replace("obs_1", "obs_2"), "from 'obs_0' to 'obs_2'"),
        (CLEAN.replace("done", "action"), "more than one column is titled 'action'"),
        (CLEAN.replace("done", "act"), "'action', 'act' could each be the action"),
        ("obs;action\n1,234;0\n2,500;1\n", "line 2 is '1,234'.*decimals or thousands"),
        ("obs,action\n[1 2],0\n[1 2],0\n[1],1\n", "line 4 has length 1, where other rows have 2"),
        ("obs,action\n[1 ... 2],0\n", "line 2 was shortened"),
    ],
)
def test_a_bad_table_is_refused_with_the_place(import_text, text, message):
    with pytest.raises(UsnError, match=message):
        import_text(text)


def test_text_in_another_encoding_is_refused_with_the_cure(tmp_path):
    (tmp_path / "demos.csv").write_text(CLEAN, encoding="utf-16")
    with pytest.raises(UsnError, match="Save it as UTF-8"):
        import_demonstrations(tmp_path / "demos.csv")


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_text_is_read_in_the_encoding_that_is_given(tmp_path, encoding):
    (tmp_path / "demos.csv").write_text("obs,action\n1,arrêt\n2,marche\n", encoding=encoding)
    found = import_demonstrations(tmp_path / "demos.csv", encoding=encoding).demonstrations
    assert found.action_names == ("arrêt", "marche")
    with pytest.raises(UsnError, match="no encoding"):
        import_demonstrations(tmp_path / "demos.csv", encoding="hex")


def test_lines_are_counted_past_empty_short_and_broken_ones(import_text):
    text = 'obs,action,note\n1,0,"two\nlines"\n\n2,1\n3,0, "a, b"\nx,1,\n'
    with pytest.raises(UsnError, match="line 7 is 'x'"):
        import_text(text)
    imported = import_text(text.replace("x", "4"))
    assert imported.demonstrations.observations.ravel().tolist() == [1, 2, 3, 4]
    assert says(imported, "shorter than the header; the first is line 5")


def test_a_quotation_mark_that_is_never_closed_swallows_no_rows(import_text):
    with pytest.raises(UsnError, match="line 302 cannot be split"):
        import_text("obs,action,note\n" + "1,0,\n" * 300 + '1,0,"oops\n' + "1,1,\n" * 3)


def test_a_workbook_is_read_from_the_sheet_that_has_the_table(tmp_path):
    table = pd.read_csv(io.StringIO(CLEAN))
    with pd.ExcelWriter(tmp_path / "demos.xlsx") as book:
        pd.DataFrame({"About": ["Flights"]}).to_excel(book, sheet_name="Notes")
        table.to_excel(book, sheet_name="Log", startrow=2, startcol=1)
    imported = import_demonstrations(tmp_path / "demos.xlsx")
    assert_is_the_recording(imported)
    assert says(imported, "other sheets: 'Notes'")

    table.assign(obs_1=[1, 2, "x", 4, 5]).to_excel(tmp_path / "demos.xlsx", startrow=2)
    with pytest.raises(UsnError, match="'obs_1' at row 6 is 'x'"):
        import_demonstrations(tmp_path / "demos.xlsx")


def test_a_separator_inside_a_quoted_cell_keeps_the_space_after_it(import_text):
    text = 'obs,action\n1, "say, ""go"""\n2,"left, right"\n3,"wait, "\n'
    found = import_text(text).demonstrations
    assert found.action_names == ("left, right", 'say, "go"', "wait,")
