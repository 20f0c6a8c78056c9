import os

# Two test processes share the cores, and the commands that they start inherit this.
os.environ["OMP_NUM_THREADS"] = "1"

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def throwaway_folder(tmp_path, monkeypatch):
    """No test reads or writes the checkout's own data."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
