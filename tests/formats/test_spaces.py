import json

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces

from tests.formats.recording import says, write_hdf5
from usn.demonstrations import import_demonstrations, write_demonstrations
from usn.errors import UsnError

PARTS = spaces.Dict([("zeta", spaces.Box(-9, 9, (2,))), ("alpha", spaces.Discrete(3, start=1))])
ZETA, ALPHA = np.arange(8, dtype=np.float32).reshape(4, 2), np.array([1, 3, 2, 1])
STATES = [
    spaces.flatten(PARTS, {"zeta": z, "alpha": a}).tolist()
    for z, a in zip(ZETA, ALPHA, strict=True)
]
ACTIONS = np.array([1, 2, 2, 1])
FROM_ONE = spaces.Discrete(3, start=1)
IMAGES = np.random.default_rng(0).integers(256, size=(4, 6, 6, 3), dtype=np.uint8)


class Spaces(gym.Env):
    def __init__(self, observations, actions):
        self.observation_space, self.action_space = observations, actions


@pytest.fixture
def on(monkeypatch):
    """The options for an environment with these spaces."""

    def options(observations=PARTS, actions=FROM_ONE):
        spec = gym.envs.registration.EnvSpec("Spaces-v0", lambda: Spaces(observations, actions))
        monkeypatch.setitem(gym.registry, spec.id, spec)
        return {"env_id": spec.id}

    return options


def write_minari(folder, observation_space, observations, action_space=None, actions=ACTIONS):
    action_space = action_space or {"type": "Discrete", "n": 3, "start": 1}
    declared = {"observation_space": observation_space, "action_space": action_space}
    metadata = {key: json.dumps(space) for key, space in declared.items()}
    (folder / "metadata.json").write_text(json.dumps(metadata | {"jpeg_encoding": True}))
    arrays = {f"episode_7/observations{name}": values for name, values in observations.items()}
    write_hdf5(folder / "main_data.hdf5", arrays | {"episode_7/actions": actions})
    return folder


MINARI_PARTS = {
    "zeta": {"type": "Box", "dtype": "float32", "shape": [2], "low": [-9, -9], "high": [9, 9]},
    "alpha": {"type": "Discrete", "n": 3, "start": 1},
}


@pytest.mark.parametrize("has_environment", [False, True])
def test_a_minari_dict_keeps_its_own_order_and_its_actions_start(tmp_path, on, has_environment):
    write_minari(
        tmp_path, {"type": "Dict", "subspaces": MINARI_PARTS}, {"/zeta": ZETA, "/alpha": ALPHA}
    )
    found = import_demonstrations(tmp_path, **on() if has_environment else {}).demonstrations
    assert found.observations.tolist() == STATES
    assert found.observation_space.gym == PARTS
    assert (found.action_space.gym, found.actions.tolist()) == (FROM_ONE, [0, 1, 1, 0])
    assert found.source_episodes.tolist() == [7]


def test_a_minari_tuple_and_composite_actions_are_kept(tmp_path):
    space = {"type": "Tuple", "subspaces": list(MINARI_PARTS.values())}
    pairs, arrays = np.eye(2, dtype=int)[[0, 1, 1, 0]], {"/_index_0": ZETA, "/_index_1": ALPHA}
    write_minari(tmp_path, space, arrays, {"type": "MultiDiscrete", "nvec": [3, 2]}, pairs)
    found = import_demonstrations(tmp_path).demonstrations
    assert found.observations.tolist() == STATES
    assert (found.n_actions, found.action_values.tolist()) == (6, pairs.tolist())


def test_minaris_raw_stacks_import_and_its_jpeg_frames_do_not(tmp_path):
    stacks, box = np.ones((4, 2, 40, 40), np.uint8), {"type": "Box", "dtype": "uint8"}
    write_minari(tmp_path, box | {"shape": [2, 40, 40]}, {"": stacks})
    found = import_demonstrations(tmp_path).demonstrations
    np.testing.assert_array_equal(found.observations, stacks, strict=True)
    write_minari(tmp_path, box | {"shape": [40, 40, 3]}, {"": np.ones((4, 600), np.uint8)})
    with pytest.raises(UsnError, match="jpeg_encoding=False"):
        import_demonstrations(tmp_path)


def test_a_part_that_cannot_be_observed_is_named_and_can_be_left_out(tmp_path):
    parts = {"zeta": MINARI_PARTS["zeta"], "mission": {"type": "Text"}}
    write_minari(
        tmp_path, {"type": "Dict", "subspaces": parts}, {"/zeta": ZETA, "/mission": ["go"] * 4}
    )
    with pytest.raises(UsnError, match="mission' is Text"):
        import_demonstrations(tmp_path)
    found = import_demonstrations(tmp_path, mapping={"observation": "*zeta"}).demonstrations
    assert found.observations.tolist() == ZETA.tolist()


@pytest.mark.parametrize(
    ("columns", "names"),
    [
        ({"obs": {"alpha": ALPHA, "zeta": ZETA}}, ("obs.zeta[0]", "obs.zeta[1]", "obs.alpha")),
        ({"alpha": ALPHA, "zeta": ZETA, "note": ALPHA}, ("zeta[0]", "zeta[1]", "alpha")),
        (
            {"obs_zeta_1": ZETA[:, 1], "obs_alpha": ALPHA, "obs_zeta_0": ZETA[:, 0]},
            ("obs_zeta_0", "obs_zeta_1", "obs_alpha"),
        ),
        ({"obs": np.column_stack([ZETA, ALPHA])}, ("obs[0]", "obs[1]", "obs[2]")),
        ({"obs": np.array(STATES)}, None),
    ],
)
def test_the_environment_lays_out_a_dict_as_its_rollouts_do(on, columns, names):
    found = import_demonstrations(columns | {"action": ACTIONS}, **on()).demonstrations
    assert found.observations.tolist() == STATES
    assert found.observation_space.columns == names


def test_a_missing_part_is_named(on):
    with pytest.raises(UsnError, match="in its part 'alpha', and 0 of the columns"):
        import_demonstrations({"obs": {"beta": ALPHA, "zeta": ZETA}, "action": ACTIONS}, **on())


def test_actions_are_read_in_the_environments_own_numbers(on, tmp_path):
    arrays = {"obs": {"alpha": ALPHA, "zeta": ZETA}, "action": ACTIONS}
    write_demonstrations(import_demonstrations(arrays).demonstrations, tmp_path / "plain.parquet")
    for source in (arrays, tmp_path / "plain.parquet"):
        found = import_demonstrations(source, **on()).demonstrations
        assert (found.actions.tolist(), found.action_values.tolist()) == (
            [0, 1, 1, 0],
            [1, 2, 2, 1],
        )
        assert found.observations.tolist() == STATES
    with pytest.raises(UsnError, match="row 0 is 0, outside 1 to 3"):
        import_demonstrations(arrays | {"action": ACTIONS - 1}, **on())


def test_the_environment_says_that_one_hot_rows_are_buttons(on):
    options, presses = on(spaces.Box(0, 9, (2,)), spaces.MultiBinary(20)), np.eye(20)[[3, 5, 3, 0]]
    found = import_demonstrations({"obs": ZETA, "action": presses}, **options).demonstrations
    assert (found.n_actions, found.action_values.tolist()) == (3, presses.tolist())
    with pytest.raises(UsnError, match=r"row 0 .* outside MultiBinary"):
        import_demonstrations({"obs": ZETA, "action": presses * 2}, **options)


@pytest.mark.parametrize("saved", [IMAGES, np.moveaxis(IMAGES, -1, 1), IMAGES.reshape(4, -1) * 1.0])
def test_images_take_the_form_that_the_environment_shows(on, saved):
    options = on(spaces.Box(0, 255, (6, 6, 3), np.uint8))
    found = import_demonstrations({"obs": saved, "action": ACTIONS}, **options).demonstrations
    np.testing.assert_array_equal(found.observations, IMAGES, strict=True)


def test_a_demonstration_file_takes_an_environment_that_has_discrete_states(tmp_path):
    table = pd.DataFrame({"obs": [0, 4, 8], "action": [0, 1, 1]})
    write_demonstrations(import_demonstrations(table).demonstrations, tmp_path / "plain.parquet")
    imported = import_demonstrations(tmp_path / "plain.parquet", env_id="FrozenLake-v1")
    assert imported.demonstrations.observations.tolist() == np.eye(16)[[0, 4, 8]].tolist()
    assert says(imported, "Set 4 actions")


def test_a_tuple_takes_its_columns_in_the_order_that_they_are_listed(on):
    options = on(spaces.Tuple([spaces.Discrete(2), spaces.Discrete(2)]))
    table = pd.DataFrame({"obs_0": [0, 0], "obs_1": [1, 1], "action": [1, 2]})
    imported = import_demonstrations(table, mapping={"observation": ["obs_1", "obs_0"]}, **options)
    assert imported.demonstrations.observations[0].tolist() == [0, 1, 1, 0]


def test_buttons_of_which_only_some_are_blank_are_refused():
    table = pd.DataFrame(
        {"obs": [0.5, 1.5, 2.5], "action_jump": [1, 0, 1], "action_run": [1, None, 0]}
    )
    with pytest.raises(UsnError, match="row 1 lacks some of its parts"):
        import_demonstrations(table)
