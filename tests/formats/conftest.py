import numpy as np
import pytest

from tests.formats.recording import ACTIONS, EPISODES, OBSERVATIONS
from usn.demonstrations import import_demonstrations


@pytest.fixture
def import_arrays(tmp_path):
    """Import the recording as .npz, with some arrays replaced, added or (by None) left out."""

    def save_and_import(options=None, **changes):
        arrays = {"obs": OBSERVATIONS, "actions": ACTIONS, "episode": EPISODES} | changes
        np.savez(tmp_path / "demos.npz", **{k: v for k, v in arrays.items() if v is not None})
        return import_demonstrations(tmp_path / "demos.npz", **(options or {}))

    return save_and_import


@pytest.fixture
def import_text(tmp_path):
    def save_and_import(text, name="demos.csv", **options):
        (tmp_path / name).write_bytes(text.encode())
        return import_demonstrations(tmp_path / name, **options)

    return save_and_import
