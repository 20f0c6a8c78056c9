import json

import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces
from gymnasium.vector.utils import batch_space, iterate

from usn import UsnError
from usn.spaces import ActionSpace, ObservationSpace
from usn.spaces.states import to_states

BOX = spaces.Box(np.float32([-1, 0]), np.float32([np.inf, 3]))
OBSERVED = [
    BOX,
    spaces.Box(0, 9, (3, 3), np.uint8),
    spaces.Discrete(4, start=-1),
    spaces.MultiDiscrete([3, 2], start=[1, 0]),
    spaces.MultiBinary(3),
    spaces.Tuple([spaces.Discrete(3), BOX]),
    spaces.Dict([("z", spaces.Discrete(2)), ("a", spaces.Dict([("y", BOX), ("b", BOX)]))]),
]
ACTED = [
    spaces.Discrete(3),
    spaces.Discrete(3, start=-1),
    spaces.MultiBinary(3),
    spaces.MultiDiscrete([3, 2], start=[-1, 0]),
]


def through_json(space):
    return type(space).from_json(json.loads(json.dumps(space.to_json(), allow_nan=False)))


@pytest.mark.parametrize("gym_space", OBSERVED, ids=str)
def test_observations_are_flattened_as_gymnasium_does_singly_in_batches_and_again(gym_space):
    space, batched = through_json(ObservationSpace(gym_space)), batch_space(gym_space, 5)
    assert space == ObservationSpace(gym_space)
    batched.seed(0)
    singles = list(iterate(batched, batch := batched.sample()))
    expected = np.array([spaces.flatten(gym_space, one) for one in singles], np.float32)
    for given in (batch, singles, expected):
        states, is_single = to_states(space, given)
        np.testing.assert_array_equal(states, expected, strict=True)
        assert not is_single
    for given in (singles[0], expected[0]):
        states, is_single = to_states(space, given)
        np.testing.assert_array_equal(states, expected[:1])
        assert is_single
    assert len(space.feature_names) == space.size == expected.shape[1]


@pytest.mark.parametrize("gym_space", ACTED, ids=str)
def test_each_action_has_one_label(gym_space):
    space = through_json(ActionSpace(gym_space))
    assert all(gym_space.contains(action.astype(gym_space.dtype)) for action in space.values)
    assert space.labels(space.values).tolist() == list(range(space.n))
    assert space.labels(space.values[:1] + 9).tolist() == [-1]


def test_of_many_buttons_only_the_combinations_that_occur_have_labels():
    pressed = np.eye(70, dtype=int)[[0, 5, 5]] | np.eye(70, dtype=int)[[0, 6, 5]]
    space = ActionSpace(spaces.MultiBinary(70), tuple(f"b{i}" for i in range(70)))
    with pytest.raises(UsnError, match="past the limit of 10,000"):
        space.labels(pressed)
    narrow = through_json(space.narrowed_to(pressed))
    assert [narrow.names[label] for label in narrow.labels(pressed)] == ["b0", "b5+b6", "b5"]


TABLE = ObservationSpace.of_columns(
    ["speed", "gear", "lit", "goal[0]", "goal[1]"], {"gear": ("low", "high")}
)


def test_named_columns_are_matched_by_name_whatever_their_order_and_case():
    frame = pd.DataFrame(
        {"goal": [[3, 4], [5, 6]], "note": "x", "lit": [True, False], "Gear": ["High ", "low"]}
    ).assign(speed=[0.5, 2])
    expected = [[0.5, 0, 1, 1, 3, 4], [2, 1, 0, 0, 5, 6]]
    assert to_states(through_json(TABLE), frame).values.tolist() == expected
    for one in (frame.iloc[1], frame.iloc[1].to_dict()):
        states, is_single = to_states(TABLE, one)
        assert is_single and states.tolist() == expected[1:]
    with pytest.raises(UsnError, match="lack the column 'lit'"):
        to_states(TABLE, frame.drop(columns="lit"))
    with pytest.raises(UsnError, match="'gear' is 'top', not one of 'low', 'high'"):
        to_states(TABLE, frame.assign(Gear="top"))


def test_a_table_with_none_of_the_names_is_read_by_position_and_says_so():
    space = ObservationSpace.of_columns(["x", "y"])
    with pytest.warns(UserWarning, match="by position"):
        assert to_states(space, pd.DataFrame({"a": [1], "b": [2]})).values.tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("shape", "image_shape"),
    [
        ((96, 64, 3), (3, 96, 64)),
        ((3, 96, 64), (3, 96, 64)),
        ((7, 7, 20), (20, 7, 7)),
        ((40, 50), (1, 40, 50)),
        ((4, 20, 30, 3), (12, 20, 30)),
        ((8, 8), None),
    ],
)
def test_an_images_layout_is_read_from_its_shape(shape, image_shape):
    assert ObservationSpace.of_array(shape, np.uint8).image_shape == image_shape


def test_a_space_that_cannot_be_learned_is_named():
    with pytest.raises(UsnError, match="part 'mission' is a Text"):
        ObservationSpace(spaces.Dict(mission=spaces.Text(9), direction=spaces.Discrete(4)))
    with pytest.raises(UsnError, match="takes Discrete, MultiBinary, MultiDiscrete or Box"):
        ActionSpace(spaces.Tuple([BOX, spaces.Discrete(2)]))
    with pytest.raises(UsnError, match=r"\[7.\] is outside Discrete\(4\)"):
        to_states(ObservationSpace(spaces.Discrete(4)), 7)
