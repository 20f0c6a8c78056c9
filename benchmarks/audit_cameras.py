"""How well the audit finds faults that were added to real videos.

    python benchmarks/audit_cameras.py NAME=FOLDER ... [--tool lerobot-doctor] [--held-back]

Under `videos`, half of each camera's videos get a fault. Half of those are late or early, by 2
to 75 frames. The others are another episode's, cut to this one's length, or are frozen or
blank for 30 frames. Under `video files`, a tenth have half their length, or half their rate.
There is a row for each camera.
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import pandas as pd
from robot_peers import doctor_notices, doctors_warnings
from robot_runs import Runs, named_paths, with_run_options
from sklearn.metrics import roc_auc_score

from usn.audit import Audit, audit_labels
from usn.demonstrations import add_video_faults

DELAY = {"kind": "lag", "frames": [-30, -8, -4, -2, 2, 3, 4, 6, 8, 15, 75]}
WRONG = {"kind": "mismatch", "how": "episode"}
FAULTS: dict[str, tuple[list[dict[str, Any]], float]] = {
    "videos": (
        [DELAY, WRONG, DELAY, {"kind": "stuck"}, DELAY, WRONG, DELAY, {"kind": "blank"}],
        0.5,
    ),
    "video files": ([{"kind": "mismatch", "how": how} for how in ("length", "rate")], 0.1),
    "untouched videos": ([DELAY], 0),
}


def by_camera(audit: Audit, truth: pd.DataFrame) -> Iterator[tuple[str, dict[str, Any]]]:
    assert audit.cameras is not None
    for camera in audit.cameras.itertuples():
        found = audit.faults[audit.faults["stream"] == camera.name].dropna(subset="episode")
        found = found.astype({"source_episode": int}).set_index("source_episode")
        added = truth[truth["stream"] == camera.name].set_index("source_episode")
        absent = found.index[found["kind"] == "missing"]
        sound = pd.Index(audit.episodes["source_episode"].astype(int))
        sound = sound.difference(added.index).difference(absent)
        row = {
            "judged": camera.judged,
            "episodes": len(sound) + len(added),
            "sound_episodes_reported": sound.isin(found.index).mean(),
        }
        for kind, own in added.groupby("kind"):
            said = found[found["kind"] == kind].groupby(level=0)[["size", "score"]].max()
            is_found = own.index.isin(said.index)
            if kind == "lag":
                is_found = (said["size"].reindex(own.index) - own["size"]).abs().le(1).fillna(False)
            if kind == "mismatch":
                scores = said["score"].reindex([*own.index, *sound], fill_value=0)
                row["auroc"] = roc_auc_score(scores.index.isin(own.index), scores)
                row["noticed"] = float(is_found.any())
            row[f"{kind}_found"] = is_found.mean()
        yield camera.name, row


@click.command(help=__doc__)
@click.argument("sources", nargs=-1, metavar="NAME=FOLDER...")
@click.option("--tool", type=click.Choice(["usn audit", "lerobot-doctor"]), default="usn audit")
@click.option("--fault", "faults", multiple=True, type=click.Choice(list(FAULTS)))
@with_run_options
def main(sources: tuple[str, ...], tool: str, faults: tuple[str, ...], runs: Runs) -> None:
    faults = faults or (tuple(FAULTS) if tool == "usn audit" else ("video files",))
    for name, path in named_paths(sources):
        for fault, seed in runs.to_do(name, faults, tool):
            if not FAULTS[fault][1] and seed > runs.seeds[0]:
                continue  # The camera pass has no seed.
            with TemporaryDirectory() as work:
                truth = add_video_faults(path, copy := Path(work, "copy"), *FAULTS[fault], seed)
                if tool == "usn audit":
                    for camera, row in by_camera(audit_labels(copy), truth):
                        runs.add(name, fault, tool, seed, camera=camera, **row)
                    continue
                warnings = doctors_warnings(copy), doctors_warnings(path)
                for camera in truth["stream"].unique():
                    noticed = doctor_notices(f"{camera}: .*(frames, expected|fps)", *warnings)
                    runs.add(name, fault, tool, seed, camera=camera, noticed=float(noticed))


if __name__ == "__main__":
    main()
