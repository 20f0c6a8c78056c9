"""Throwaway projects with a study that takes seconds, and the commands that run them."""

import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pandas as pd
import yaml
from click.testing import CliRunner

from tests import preloaded
from usn.cli import main
from usn.config.base import merge

BIN = Path(sys.executable).parent
TINY_STUDY = {
    "study": {
        "tasks": ["pole"],
        "rates": [0, 0.3],
        "methods": ["bc", "bc_usn"],
        "seeds": 2,
        "experts": 1,
        "baselines": ["bc", "bc_gce", "bc_usn"],
    },
    "tasks": {
        "pole": {
            "environment": {"id": "CartPole-v1", "kwargs": {"max_episode_steps": 100}},
            "expert": {
                "kind": "ppo",
                "target_return": 101,
                "max_steps": 3072,
                "round_steps": 1024,
                "choice_episodes": 3,
                "n_envs": 4,
                "n_steps": 64,
                "n_epochs": 4,
                "batch_size": 64,
            },
            "recording": {"steps": 1000},
        }
    },
    "training": {"hidden": [16], "updates": 300, "learning_rate": 0.01, "early_stopping_below": 0},
    "evaluation": {"episodes": 3},
    "correlation": {"seeds": 2, "rates": [0, 0.2, 0.4]},
    "storage": {"checkpoint_seconds": 0},
}


class Project:
    def __init__(self, root):
        self.root = root

    @classmethod
    def create(cls, root, changes=None):
        assert CliRunner().invoke(main, ["init", str(root)]).exit_code == 0
        project = cls(root)
        project.configure(changes or {})
        return project

    def configure(self, changes):
        settings = yaml.safe_dump(merge(TINY_STUDY, changes))
        (self.root / "conf/local/parameters.yml").write_text(settings)

    def copy(self, root, without=()):
        shutil.copytree(self.root, root)
        for name in without:
            shutil.rmtree(root / "data" / name)
        return Project(root)

    def run(self, program, *arguments, succeeds=True, env=None, **options):
        """With an `env`, it starts in a new interpreter."""
        if env:
            command = [BIN / program, *arguments]
            done = subprocess.run(command, cwd=self.root, capture_output=True, text=True, env=env)
            status, output = done.returncode, done.stdout + done.stderr
        else:
            with self.started(program, *arguments, **options) as command:
                status, output = command.wait(), command.output
        assert (status == 0) == succeeds, output
        assert "Traceback" not in output, output
        return output

    def started(self, program, *arguments, **options):
        start = [] if program == "python" else [BIN / program]
        return preloaded.Command([*start, *arguments], self.root, **options)

    def files(self, pattern):
        return sorted(path for path in (self.root / "data").glob(pattern) if path.is_file())

    def wait_for(self, pattern, process):
        while not self.files(pattern):
            assert process.poll() is None, process.output
            time.sleep(0.005)

    def table(self, name="results"):
        return pd.read_csv(self.files(f"08_reporting/*/{name}.csv/*/{name}.csv")[-1])

    def query_mlflow(self, query):
        with closing(sqlite3.connect(self.root / "data/mlflow.db")) as database:
            return pd.read_sql(query, database)

    def mlflow_runs(self):
        return self.query_mlflow(
            "SELECT run.name, run.status, parent.name AS parent FROM runs run "
            "LEFT JOIN tags ON tags.run_uuid = run.run_uuid AND tags.key = 'mlflow.parentRunId' "
            "LEFT JOIN runs parent ON parent.run_uuid = tags.value"
        )
