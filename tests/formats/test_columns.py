import numpy as np
import pandas as pd
import pytest

from tests.formats.recording import ACTIONS, OBSERVATIONS, says
from usn.demonstrations import import_demonstrations
from usn.errors import UsnError
from usn.spaces.states import to_states

OWN = """\
obs_0,obs_1,obs_contact,obs_gear,time,episode,step,operator,action
0.5,1.5,False,up,2026-03-01T10:00:00,1001,1,A,0
0.25,1.0,True,Down ,2026-03-01T10:00:01,1001,2,A,1
0.0,0.5,False,down,2026-03-01T10:00:02,1008,1,B,2
"""


def test_flags_and_words_are_observed_and_the_ids_are_kept(import_text):
    found = import_text(OWN).demonstrations
    assert found.observations.tolist() == [
        [0.5, 1.5, 0, 0, 1],
        [0.25, 1, 1, 1, 0],
        [0, 0.5, 0, 1, 0],
    ]
    assert found.observation_space.feature_names[2:] == (
        "obs_contact",
        "obs_gear=Down",
        "obs_gear=up",
    )
    assert found.source_episodes.tolist() == [1001, 1008]


@pytest.mark.parametrize("ids", [["007", "7"], ["1.10", "1.1"], [str(2**70), "1"]])
def test_ids_that_are_not_plain_numbers_stay_text(import_text, ids):
    found = import_text("obs,action,episode\n1,0,{}\n2,1,{}\n".format(*ids)).demonstrations
    assert found.source_episodes.tolist() == ids


def test_a_categorical_keeps_its_categories_and_is_encoded_as_in_a_prediction():
    frame = pd.DataFrame(
        {
            "gear": pd.Categorical([3, 1, 1, 3, 1], categories=[3, 2, 1]),
            "speed": OBSERVATIONS[:, 0],
            "road": ["wet", "dry", "dry", "None", "wet"],
            "action": ACTIONS,
        }
    )
    found = import_demonstrations(frame, mapping={"observation": "*"}).demonstrations
    assert found.observations[:2].tolist() == [[1, 0, 0, -1, 0, 0, 1], [0, 0, 1, -0.5, 1, 0, 0]]
    assert to_states(found.observation_space, frame).values.tolist() == found.observations.tolist()


def test_one_word_typed_in_several_ways_is_one_category(import_text):
    words = ["à pied", "À\N{NO-BREAK SPACE}pied", "a\N{COMBINING GRAVE ACCENT}  pied", "vélo"]
    imported = import_text("obs,action\n" + "".join(f"{word},1\n" for word in words))
    assert imported.demonstrations.observations.sum(axis=0).tolist() == [1, 3]
    assert says(imported, "The rarest is 'vélo', in 1 row")


def test_a_full_stop_after_a_word_makes_no_new_category(import_text):
    imported = import_text("obs,action\nup,0\nup.,1\n.,0\n..,1\n")
    assert imported.demonstrations.observations.sum(axis=0).tolist() == [1, 1, 2]


def test_a_word_may_occur_only_in_a_final_observation(import_text):
    found = import_text(
        "state,action,next_state\nhall,0,kitchen\nkitchen,1,garden\n"
    ).demonstrations
    assert found.observations.tolist() == [[0, 1, 0], [0, 0, 1]]
    assert found.final_observations[0].tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "2", "tree", "4"], "line 4 is 'tree', not a number"),
        (["1.5 m", "2.5 m", "1.5 m"], "line 2 is '1.5 m', not a number"),
        (["-", "0.25", "-"], "line 2 is '-', not a number"),
        (["up", "", "down"], "line 3 is missing"),
        ([f"note{number}" for number in range(30)], "30 different words.*ignore=obs"),
    ],
)
def test_text_that_is_no_category_is_refused(import_text, cells, message):
    with pytest.raises(UsnError, match=message):
        import_text("obs,action\n" + "".join(f"{cell},1\n" for cell in cells))


def test_every_other_column_leaves_out_the_index_and_what_has_a_role(import_text):
    text = ",x,key,y,run,reward,who,time\n0,1,0,2,a,5,me,7\n1,3,1,4,a,5,me,8\n"
    mapping = {"observation": "*", "action": "key", "episode": "run", "ignore": "who"}
    assert import_text(text, mapping=mapping).demonstrations.observation_space.columns == ("x", "y")


def test_an_outlier_is_named_with_its_column_and_line(import_text):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2))).add_prefix("obs_")
    table["action"] = np.arange(300) % 2
    assert not says(import_text(table.to_csv()), "outlier")
    table.loc[200, "obs_1"] = 1e6
    (note,) = [note for note in import_text(table.to_csv()).notes if "outlier" in note]
    assert "'obs_1' has 1 outlier" in note
    assert "1e+06 at line 202" in note
