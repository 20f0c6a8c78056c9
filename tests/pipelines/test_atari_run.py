"""The whole chain on a real game, at a tiny budget."""

import numpy as np
import pandas as pd

import usn
from tests.project import Project

NETWORK = {"channels": [4, 4], "hidden": [16]}
STUDY = {
    "study": {
        "tasks": ["game"],
        "rates": [0.3],
        "methods": ["bc", "bcq", "cql", "gail"],
        "seeds": 1,
    },
    "tasks": {
        "game": {
            "environment": {"id": "ALE/Qbert-v5", "kwargs": {"max_episode_steps": 60}},
            "expert": NETWORK
            | {"kind": "ppo", "target_return": 0, "choice_episodes": 1, "round_steps": 32}
            | {"n_envs": 2, "n_steps": 16, "n_epochs": 1, "batch_size": 32},
            "recording": {"episodes": 2},
            "training": NETWORK | {"updates": 5, "batch_size": 8},
            "online": {
                "steps": 32,
                "curve_episodes": 1,
                "agent_noise": "executed",
                "generator": {"n_envs": 2, "n_steps": 16, "n_epochs": 1, "batch_size": 32},
                "discriminator": {"updates": 1, "batch_size": 8, "gradient_penalty": 1},
            },
        }
    },
    "evaluation": {"episodes": 1},
    "correlation": {"seeds": 1},
}


def test_every_family_runs_from_pixels(tmp_path):
    project = Project.create(tmp_path / "project", STUDY)
    output = project.run("kedro", "run")
    assert "A.L.E" not in output and "Warning" not in output

    results = project.table().set_index("method")
    assert results["status"].to_dict() == dict.fromkeys(["bc", "bcq", "cql", "gail"], "ok")
    assert results["extra_information"]["gail"] == "32 simulator steps"
    assert (results["mean_return"] % 25 == 0).all()
    assert results["cloned_return"].dropna().to_dict() == {"gail": results["mean_return"]["bc"]}

    recording = pd.read_parquet(project.files("02_demonstrations/**/*.parquet")[-1])
    assert np.stack(recording["observation"]).shape == (120, 84 * 84)
    policy = usn.load_policy(project.files("06_models/**/gail/*/*/policy.json")[-1])
    assert policy.description.channels == (4, 4)
    assert policy.description.environment["preprocessing"]["frameskip"] == 4
    assert policy.description.action_names == ("NOOP", "FIRE", "UP", "RIGHT", "LEFT", "DOWN")
    curve = "SELECT step FROM metrics WHERE key = 'discriminator_loss'"
    assert project.query_mlflow(curve)["step"].tolist() == [32]


def test_an_expert_that_reads_ram_teaches_from_pixels(tmp_path):
    task = {
        "extends": "qbert_ram",
        "environment": {"kwargs": {"obs_type": "grayscale", "max_episode_steps": 200}},
        "expert": {"obs_type": "ram"},
        "recording": {"episodes": 2},
        "training": STUDY["tasks"]["game"]["training"],
    }
    study = STUDY["study"] | {"methods": ["bc"]}
    project = Project.create(
        tmp_path / "project", STUDY | {"study": study, "tasks": {"game": task}}
    )
    project.run("kedro", "run")

    (row,) = project.table().itertuples()
    assert row.status == "ok" and row.expert_return > 2 * row.random_return
    recording = usn.demonstrations.read_demonstrations(
        project.files("02_demonstrations/**/*.parquet")[-1]
    )
    assert recording.observations.shape == (400, 84, 84)

    project.configure(STUDY | {"study": study | {"methods": ["dagger"]}, "tasks": {"game": task}})
    assert "has none for its states" in project.run("kedro", "run", succeeds=False)
