"""Writes what a release stores, for `test_promises.py`. Run it once, with that release installed:

python make_artifacts.py EMPTY_FOLDER OUT.tar.xz
"""

import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from playwright.sync_api import sync_playwright

import usn
from usn.demonstrations import Demonstrations, read_demonstrations, write_demonstrations

STUDY = {
    "study": {"tasks": ["pole"], "rates": [0, 0.3], "methods": ["bc", "bcq_usn"], "seeds": 1},
    "tasks": {
        "pole": {
            "environment": {"id": "CartPole-v1", "kwargs": {"max_episode_steps": 50}},
            "expert": {
                "kind": "ppo",
                "target_return": 51,
                "max_steps": 1024,
                "round_steps": 512,
                "choice_episodes": 2,
                "hidden": [8],
                "n_envs": 4,
                "n_steps": 64,
                "batch_size": 64,
            },
            "recording": {"steps": 300},
        }
    },
    "training": {"hidden": [8], "channels": [2, 2], "updates": 100, "learning_rate": 0.02},
    "evaluation": {"episodes": 2},
    "correlation": {"seeds": 1, "rates": [0, 0.2, 0.4]},
}


def lamps() -> Demonstrations:
    actions = np.random.default_rng(0).integers(3, size=60)
    frames = np.zeros((60, 36, 36), np.uint8)
    for lamp in range(3):
        frames[actions == lamp, 10:20, 12 * lamp : 12 * lamp + 10] = 255
    return Demonstrations(
        observations=frames,
        actions=actions,
        episodes=np.arange(60) // 20,
        terminated=np.arange(60) % 20 == 19,
        truncated=np.zeros(60, bool),
        n_actions=3,
        environment={"id": "Lamps", "kwargs": {}, "preprocessing": {"stack_size": 2}},
    )


def faulty_logs() -> dict[str, pd.DataFrame]:
    """A walk with swapped keys and a slide with an offset. Their episodes count from 1."""
    rng, episodes = np.random.default_rng(0), 1 + np.arange(1200) // 60
    keys, speeds = rng.integers(2, size=1200), rng.normal(size=(1200, 2)).round(3)

    def log(moves: np.ndarray) -> pd.DataFrame:
        moves = pd.DataFrame(moves).add_prefix("obs_")
        return (moves.groupby(episodes).cumsum() - moves).round(3).assign(episode=episodes)

    is_faulty = np.isin(episodes, [5, 9])
    logged = speeds + np.outer(is_faulty, [3, 0])
    return {
        "walk": log(2.0 * keys - 1).assign(action=np.array(["left", "right"])[keys ^ is_faulty]),
        "slide": log(speeds).assign(action_x=logged[:, 0], action_y=logged[:, 1]),
    }


def review(report: Path, export: Path) -> None:
    """Reject the first fault, accept the next, and set one step's action."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(report.as_uri())
        page.wait_for_selector("body[data-ready]")
        page.click("#reject")
        page.click("#accept")
        page.click("#list li >> nth=0")
        if page.is_visible("#value"):
            page.fill("#value", "7")
            page.keyboard.press("Enter")
        else:
            page.click("#choices button:has-text('left')")
        with page.expect_download() as download:
            page.click("#export")
        download.value.save_as(export)


def main(project: Path, archive: Path) -> None:
    def run(command: str) -> None:
        program, *arguments = command.split()
        subprocess.run(
            [Path(sys.executable).with_name(program), *arguments], cwd=project, check=True
        )

    run("usn init .")
    (project / "conf/local/parameters.yml").write_text(yaml.safe_dump(STUDY))
    run("kedro run")
    files = project / "files"
    write_demonstrations(lamps(), files / "frames.parquet")
    shutil.copy(next(project.glob("data/02_*/pole/*/*/*.parquet")), files / "vectors.parquet")
    # Blackjack's states are a tuple of three numbers, which policies read one-hot.
    hands = np.random.default_rng(0).integers([4, 1, 0], [22, 11, 2], size=(200, 3))
    np.savez(files / "hands.npz", obs=hands, actions=hands[:, 0] < 17, episode=np.arange(200))
    run("usn import files/hands.npz files/hands.parquet --env Blackjack-v1")
    run("usn audit files/vectors.parquet --out files/audit")

    for name, log in faulty_logs().items():
        log.to_csv(files / f"{name}.csv", index=False)
        run(f"usn audit files/{name}.csv --out files/{name}_audit")
        review(files / f"{name}_audit/report.html", files / f"{name}_export.csv")
        decided = f"--decisions files/{name}_export.csv"
        run(f"usn apply files/{name}_audit {decided} --out files/{name}_fixed.csv")

    answers = {}
    for policy, (method, data) in {
        "bc": ("bc", "vectors"),
        "bcq": ("bcq", "vectors"),
        "frames": ("bc", "frames"),
        "blackjack": ("bc", "hands"),
    }.items():
        task = "--task pole" if data == "frames" else ""
        run(f"usn train files/{data}.parquet --method {method} --out files/{policy} {task}")
        recorded = read_demonstrations(files / f"{data}.parquet")
        answers[f"{policy}.states"] = states = recorded.states[:50]
        answers[f"{policy}.probabilities"] = usn.load_policy(files / policy).probabilities(states)
        for column in ("observations", "actions", "episodes", "terminated", "truncated"):
            answers[f"{data}.{column}"] = getattr(recorded, column)
    np.savez(files / "answers.npz", **answers)
    with tarfile.open(archive, "w:xz") as packed:
        packed.add(project, ".")


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
