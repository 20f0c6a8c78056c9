import gc
import os
from pathlib import Path

# Two test processes share the cores, and the commands that they start inherit this.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["PYTHONPATH"] = STARTUP = str(Path(__file__).with_name("startup"))
# Kedro's Dynaconf looks for a `main_settings.py`, by a search of every module for each caller.
os.environ["MAIN_ENV_FOR_DYNACONF"] = ""

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """A slow test that came last would leave the other core idle."""
    items.sort(key=lambda item: item.get_closest_marker("slow") is None)


def pytest_collection_finish():
    """The libraries are all imported by now, and the garbage collector need not walk them."""
    gc.freeze()


@pytest.fixture(autouse=True)
def throwaway_folder(tmp_path, monkeypatch):
    """No test reads or writes the checkout's own data."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    # Kedro adds each project that it opens in this process, whose package would hide a copy's.
    monkeypatch.setenv("PYTHONPATH", STARTUP)


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """The tiny study after an undisturbed `kedro run`, made once for all test processes."""
    from filelock import FileLock

    from tests.project import Project

    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    project, log = Project(shared / "finished"), shared / "finished.log"
    with FileLock(shared / "finished.lock"):
        if not log.exists():
            # Its own interpreter has its own hash seed, on which no later run may depend.
            log.write_text(Project.create(project.root).run("kedro", "run", env=os.environ))
    project.output = log.read_text()
    return project
