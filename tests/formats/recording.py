"""One small recording, which the tests save in every layout and expect back."""

import h5py
import numpy as np

LENGTHS = [3, 2]
EPISODES = np.array([0, 0, 0, 1, 1])
STEPS = np.array([0, 1, 2, 0, 1])
ENDS = np.array([False, False, True, False, True])
ACTIONS = np.array([0, 2, 1, 1, 0])
REWARDS = np.array([1.0, 0.5, -1.0, 0.0, 2.0])
# Each episode's observations, with its final one.
STATES = np.arange(14, dtype=np.float32).reshape(7, 2) / 4 - 1
OBSERVATIONS = STATES[[0, 1, 2, 4, 5]]
NEXT_OBSERVATIONS = STATES[[1, 2, 3, 5, 6]]
BY_EPISODE = [(slice(0, 3), STATES[:4]), (slice(3, 5), STATES[4:])]


def assert_is_the_recording(imported, *, has_finals=False):
    found = imported.demonstrations
    assert found.observations.dtype == np.float32
    assert found.observations.tolist() == OBSERVATIONS.tolist()
    assert found.actions.tolist() == ACTIONS.tolist()
    assert found.episodes.tolist() == EPISODES.tolist()
    finals = {episode: state.tolist() for episode, state in found.final_observations.items()}
    assert finals == ({0: STATES[3].tolist(), 1: STATES[6].tolist()} if has_finals else {})


def says(imported, words):
    return any(words in note for note in imported.notes)


def write_hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        for name, values in arrays.items():
            file[name] = values
    return path
