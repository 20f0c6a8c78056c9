import numpy as np
import pytest

from tests.formats.recording import ACTIONS, assert_is_the_recording, says
from usn.errors import UsnError

NAMES = np.array(["down", "left", "up"])


@pytest.mark.parametrize(
    "actions",
    [ACTIONS * 1.0, ACTIONS[:, None], np.eye(3)[ACTIONS], NAMES[ACTIONS], ACTIONS.astype("S")],
    ids=["floats", "column", "one-hot", "names", "digits"],
)
def test_every_way_of_writing_actions_agrees(import_arrays, actions):
    imported = import_arrays(actions=actions)
    assert_is_the_recording(imported)
    assert says(imported, "Inferred 3 actions")


def test_a_given_count_includes_actions_that_never_occur(import_arrays):
    imported = import_arrays({"n_actions": 5})
    assert imported.demonstrations.n_actions == 5
    assert not says(imported, "Inferred")


def test_listed_names_set_the_order_whatever_their_case(import_arrays):
    written = np.array(["Up", "down", "left", "LEFT", "up"])
    assert_is_the_recording(
        import_arrays({"action_names": ["up", "left", "down"]}, actions=written)
    )


def test_one_name_typed_in_several_ways_is_one_action(import_arrays):
    written = np.array(["arrêt", "up", "left", "Left.", "arre\N{COMBINING CIRCUMFLEX ACCENT}t"])
    imported = import_arrays(actions=written)
    assert_is_the_recording(imported)
    assert says(imported, "1 is 'left' (2 rows), 2 is 'up' (1 row)")


def test_listed_numbers_are_renumbered_from_zero(import_arrays):
    assert_is_the_recording(import_arrays({"action_names": ["-1", "0", "1"]}, actions=ACTIONS - 1))


def test_the_environment_gives_the_count_and_the_order_of_its_names(import_arrays):
    found = import_arrays(
        {"env_id": "CartPole-v1"}, obs=np.ones((5, 4)), actions=np.array(["push_right"] * 5)
    ).demonstrations
    assert (found.n_actions, found.environment["id"]) == (2, "CartPole-v1")
    assert found.actions.tolist() == [1] * 5


def test_discrete_states_are_encoded_as_the_environment_shows_them(import_arrays):
    found = import_arrays({"env_id": "FrozenLake-v1"}, obs=[0, 4, 8, 0, 1]).demonstrations
    assert found.observations.tolist() == np.eye(16)[[0, 4, 8, 0, 1]].tolist()


@pytest.mark.parametrize(
    ("options", "actions", "message"),
    [
        ({}, [0, 0.5, 1, 1, 0], r"row 1 is 0\.5.*not continuous"),
        ({"n_actions": 3}, ACTIONS / 4, r"row 1 is 0\.5.*not continuous"),
        ({"actions": "discrete"}, np.full((5, 2), 0.5), "row 0 .* not one-hot"),
        ({}, ACTIONS - 1, "row 0 is -1.*--action-names"),
        ({}, ACTIONS * 10**12, "outside 0 to 9999"),
        ({"n_actions": 2}, ACTIONS, "row 1 is 2, outside 0 to 1"),
        ({"n_actions": 2}, NAMES[ACTIONS], "holds 3 names"),
        ({"n_actions": 4}, np.eye(3)[ACTIONS], "one-hot over 3 actions"),
        ({"n_actions": 1}, ACTIONS, "from 2 to"),
        ({"action_names": ["down", "left"]}, NAMES[ACTIONS], "row 1 is 'up'"),
        ({"env_id": "MountainCar-v0"}, NAMES[ACTIONS], "--action-names"),
        ({"env_id": "MountainCar-v0", "n_actions": 4}, ACTIONS, "counts disagree"),
        ({"env_id": "Acrobot-v1"}, ACTIONS, "have 6 values"),
        ({"mapping": {"actoin": ["actions"]}}, ACTIONS, "did you mean 'action'"),
        ({"mapping": {"action": ["key"]}}, ACTIONS, "the fields are 'obs'"),
    ],
)
def test_actions_that_do_not_fit_are_refused(import_arrays, options, actions, message):
    with pytest.raises(UsnError, match=message):
        import_arrays(options, actions=actions)


def test_columns_of_buttons_are_one_action(import_text):
    text = "obs,action_left,action_jump,action_prob\n1,1,1,0.5\n2,0,0,0.5\n3,0,1,0.5\n"
    found = import_text(text).demonstrations
    assert found.action_values.tolist() == [[1, 1], [0, 0], [0, 1]]
    assert found.label_names[found.actions[0]] == "action_left+action_jump"


def test_a_rare_row_that_is_not_one_hot_does_not_make_them_buttons(import_arrays):
    arrays = {"obs": np.ones(200), "actions": np.eye(3)[np.arange(200) % 3], "episode": None}
    arrays["actions"][150] = 0
    with pytest.raises(UsnError, match=r"row 150 is \[0, 0, 0\], not one-hot"):
        import_arrays(**arrays)
    assert import_arrays({"actions": "discrete"}, **arrays).demonstrations.n_actions == 8


def test_small_whole_numbers_are_choices_and_a_flag_settles_larger_ones(import_arrays):
    choices = np.column_stack([ACTIONS - 1, ACTIONS[::-1]])
    assert import_arrays(actions=choices).demonstrations.action_values.tolist() == choices.tolist()
    targets = choices * 5.0 + 8
    with pytest.raises(UsnError, match=r"2 channels.*--actions discrete or --actions continuous"):
        import_arrays(actions=targets)
    found = import_arrays({"actions": "discrete"}, actions=targets).demonstrations
    assert (found.n_actions, found.action_values.tolist()) == (4, targets.tolist())
    found = import_arrays({"actions": "continuous"}, actions=targets).demonstrations
    assert found.is_continuous and found.actions.tolist() == targets.tolist()


@pytest.mark.parametrize("stray", [33, 9999])
def test_a_stray_label_is_named_unless_the_count_is_declared(import_text, stray):
    text = "obs,action\n" + "".join(f"1,{stray if n == 70 else n % 4}\n" for n in range(100))
    with pytest.raises(UsnError, match=rf"line 72 \(row 70, .*\) is {stray}, .* from 0 to 3"):
        import_text(text)
    assert import_text(text, n_actions=stray + 1).demonstrations.actions[70] == stray


def test_labels_that_are_far_apart_but_common_are_not_stray(import_arrays):
    assert import_arrays(actions=[0, 65, 0, 68, 65]).demonstrations.n_actions == 69
