import numpy as np
import pandas as pd
import pytest
import torch

from tests.formats.recording import (
    ACTIONS,
    BY_EPISODE,
    EPISODES,
    OBSERVATIONS,
    assert_is_the_recording,
)
from usn.demonstrations import import_demonstrations
from usn.errors import UsnError

X, Y = OBSERVATIONS.T
STEP_BY_STEP = {
    "arrays": {"obs": OBSERVATIONS, "action": ACTIONS, "episode": EPISODES},
    "lists": {"obs": OBSERVATIONS.tolist(), "action": list(ACTIONS), "episode": list(EPISODES)},
    "tensors": {"obs": torch.tensor(OBSERVATIONS), "action": ACTIONS, "episode": EPISODES},
    "nested": {"obs": {"x": X, "y": Y}, "action": ACTIONS, "episode": EPISODES},
    "a tuple": {"obs": (X, Y), "action": ACTIONS, "episode": EPISODES},
    "vectors in cells": pd.DataFrame({"obs": list(OBSERVATIONS), "a": ACTIONS, "ep": EPISODES}),
    "named index": pd.DataFrame(
        {"obs_0": X, "obs_1": Y, "action": pd.array(ACTIONS)}, pd.Index(EPISODES, name="episode")
    ),
    "records": [
        {"obs": {"x": x, "y": y}, "action": action, "episode": episode}
        for x, y, action, episode in zip(X, Y, ACTIONS, EPISODES, strict=True)
    ],
}
EPISODE_BY_EPISODE = {
    "lists of arrays": {
        "obs": [states for _, states in BY_EPISODE],
        "actions": [ACTIONS[rows] for rows, _ in BY_EPISODE],
    },
    "lists of dicts": {
        "obs": [{"x": states[:, 0], "y": states[:, 1]} for _, states in BY_EPISODE],
        "actions": [ACTIONS[rows] for rows, _ in BY_EPISODE],
    },
    "a dict for each": [{"obs": states, "actions": ACTIONS[rows]} for rows, states in BY_EPISODE],
}


@pytest.mark.parametrize("form", STEP_BY_STEP | EPISODE_BY_EPISODE)
def test_recordings_in_python_import_as_a_file_does(form):
    imported = import_demonstrations((STEP_BY_STEP | EPISODE_BY_EPISODE)[form])
    assert_is_the_recording(imported, has_finals=form in EPISODE_BY_EPISODE)


def test_a_frame_keeps_its_names_rows_and_ids_and_is_not_changed():
    frame = pd.DataFrame(
        {"speed": X, "hand": list(OBSERVATIONS), "key": ACTIONS, "run": ["b", "a", "b", "a", "a"]},
        index=[9, 8, 7, 6, 5],
    )
    before = frame.copy()
    mapping = {"observation": ["speed", "hand"], "action": "key", "episode": "run"}
    found = import_demonstrations(frame, mapping=mapping).demonstrations
    assert found.observation_space.columns == ("speed", "hand[0]", "hand[1]")
    assert found.action_space.columns == ("key",)
    assert found.source_rows.tolist() == [0, 2, 1, 3, 4]
    assert found.source_episodes.tolist() == ["b", "a"]
    found.observations[:] = 0
    pd.testing.assert_frame_equal(frame, before)


def test_images_in_a_frames_cells_stay_images():
    images = np.arange(5 * 4 * 4 * 3, dtype=np.uint8).reshape(5, 4, 4, 3)
    found = import_demonstrations(pd.DataFrame({"obs": list(images), "action": ACTIONS}))
    assert found.demonstrations.observation_space.is_image
    np.testing.assert_array_equal(found.demonstrations.observations, images, strict=True)


def test_an_images_channels_beside_as_many_buttons_are_not_an_episode():
    images, buttons = np.ones((20, 3, 8, 8), np.uint8), np.tile([1, 1, 0], (20, 1))
    for wrap in (np.asarray, list):
        found = import_demonstrations({"obs": wrap(images), "action": wrap(buttons)}).demonstrations
        assert (found.observations.shape, found.n_actions) == (images.shape, 8)


def test_a_list_of_files_has_an_episode_for_each(tmp_path):
    table = pd.DataFrame({"obs_0": X, "obs_1": Y, "action": ACTIONS})
    table[:3].to_csv(tmp_path / "b.csv")
    table[3:].to_csv(tmp_path / "c.csv")
    imported = import_demonstrations([tmp_path / "b.csv", tmp_path / "c.csv"])
    assert_is_the_recording(imported)
    assert imported.demonstrations.source_episodes.tolist() == ["b.csv", "c.csv"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (OBSERVATIONS, "a DataFrame, a dict of arrays"),
        (pd.DataFrame({"obs": [1, "x", 3], "action": [0, 1, 0]}), "'obs' at row 1 is 'x'"),
        (pd.DataFrame([[1, 2, 0]], columns=["obs", "obs", "action"]), "titled 'obs'"),
        ({"obs": np.ones((2, 9)), "action": np.ones((2, 8))}, "or an episode of that many steps"),
        (pd.DataFrame({"obs": pd.date_range("2026", periods=2), "action": 1}), "not a number"),
        (pd.DataFrame({"obs": [], "action": []}), "no rows"),
    ],
)
def test_bad_recordings_in_python_are_refused(source, message):
    with pytest.raises(UsnError, match=message):
        import_demonstrations(source)
