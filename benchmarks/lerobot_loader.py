"""Whether LeRobot's own loader opens the copies that `usn apply` writes.

    python benchmarks/lerobot_loader.py OLD/bin/python NEW/bin/python

LeRobot cannot share usn's environment, so each argument is the Python of another one: with
`lerobot==0.3.3` for format v2.1, and with `lerobot[dataset]==0.7.1` for v3.0.

LeRobot records a simulated arm that waits at both ends, and whose wrist is off in two episodes.
The videos of two others are late and early. usn audits it and writes five copies.
LeRobot loads every row and video frame of each, offline.
In v3.0 the episodes have subtasks, in both of LeRobot's forms, and a score for each frame.
"""

import os
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from usn import apply_audit
from usn.cli import main as usn_command
from usn.repair.applying import Applied

N_EPISODES, N_MOVING, N_IDLE = 12, 100, 14
LABELS = ("subtask", "stage", "score")
MISCALIBRATED, DROPPED = [5, 10], [2, 9]
LATE = {3: 4, 7: -3}  # By episode, in frames.


def simulate() -> dict[str, np.ndarray]:
    random, states, actions, seen = np.random.default_rng(0), [], [], []
    for episode in range(N_EPISODES):
        moves = 2 * gaussian_filter1d(random.normal(size=(N_MOVING, 3)), 3, axis=0)
        targets = np.pad(moves, [(N_IDLE + episode % 2, N_IDLE), (0, 0)], mode="edge")
        steps = np.arange(len(targets)) - LATE.get(episode, 0)
        seen.append(len(states) + steps.clip(0, len(targets) - 1))
        state = targets[0]
        for target in targets:
            states.append(state + random.normal(0, 1e-4, 3))
            state = state + 0.6 * (target - state)
        actions.append(targets + np.array([0, 0, 1.0]) * (episode in MISCALIBRATED))
    return {
        "state": np.array(states, np.float32),
        "action": np.concatenate(actions, dtype=np.float32),
        "seen": np.concatenate(seen),
        "episode": np.repeat(np.arange(N_EPISODES), list(map(len, actions))),
    }


def in_lerobot(python: str, work: Path, *arguments: str | Path) -> None:
    script = Path(__file__).with_name("lerobot_side.py")
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(work / "cache")}
    done = subprocess.run([python, script, *arguments], env=offline, capture_output=True, text=True)
    if done.returncode:
        raise click.ClickException(f"LeRobot failed to {arguments[0]}:\n{done.stderr[-3000:]}")


def compare(
    loaded: dict[str, np.ndarray], recorded: dict[str, np.ndarray], applied: Applied
) -> list[str]:
    """What LeRobot loaded that is not the recording with the listed changes."""
    changes, actions = applied.changes, recorded["action"].copy()
    cells = changes.query("stream == 'action'").dropna(subset="new")
    channels = pd.Index(["shoulder", "elbow", "wrist"]).get_indexer(cells["channel"])
    actions[cells["source_row"], channels] = cells["new"]
    dropped = changes.query("kind == 'dropped_episode'")["episode"]
    is_kept = ~np.isin(recorded["episode"], dropped)
    is_kept[changes.loc[changes["kind"].str.startswith("trimmed"), "source_row"]] = False
    rows, actions = np.flatnonzero(is_kept), actions[is_kept]
    episodes = np.unique(recorded["episode"][rows], return_inverse=True)[1]
    late = np.array([LATE.get(own, 0) for own in recorded["episode"][rows]])
    expected = {
        "action": actions,
        "serial": rows,
        "shown": recorded["shown"][rows + late * bool(applied.summary()["moved_videos"])],
        "episode_index": episodes,
        "frame_index": pd.Series(episodes).groupby(episodes).cumcount(),
        "index": np.arange(len(rows)),
        "is_last": np.diff(episodes, append=-1) != 0,
        "n_episodes": episodes[-1] + 1,
    }
    expected |= {key: recorded[key][rows] for key in LABELS if key in recorded}
    found = loaded | {"action": loaded["action"][:, 0], "is_last": loaded["action_is_pad"][:, 1]}
    wrong = [key for key, values in expected.items() if not np.array_equal(found[key], values)]
    return wrong + [
        name
        for name in ("min", "max", "mean", "std")
        if not np.allclose(found[name], getattr(actions, name)(axis=0), atol=1e-4)
    ]


def check_version(python: str, work: Path) -> list[dict[str, object]]:
    source, audit, recorded = work / "arm", work / "audit", simulate()
    np.savez(work / "recorded.npz", **recorded)
    in_lerobot(python, work, "record", source, work / "recorded.npz")
    usn_command(["audit", str(source), "--out", str(audit)], standalone_mode=False)
    rejections = work / "decisions.csv"
    (faults := pd.read_csv(audit / "faults.csv"))[["id"]].assign(decision="reject").to_csv(
        rejections
    )
    delays = faults.query("kind == 'lag' and stream not in ['action', 'state']")
    delays[["id"]].assign(decision="accept").to_csv(accepted := work / "delays.csv")
    copies = {
        "no_fixes": {"decisions": rejections},
        "repaired": {},
        "trimmed": {"trim_idle": True},
        "trimmed_and_dropped": {"trim_idle": True, "drop_episodes": DROPPED},
        "realigned": {"decisions": accepted, "drop_episodes": DROPPED},
    }
    written = {name: apply_audit(audit, work / name, **options) for name, options in copies.items()}
    if (
        not written["repaired"].summary()["changed"]
        or not written["trimmed"].summary()["trimmed_steps"]
        or delays.set_index("episode")["size"].to_dict() != LATE
    ):
        raise click.ClickException("The audit missed the offset, the waiting or a delay.")
    in_lerobot(python, work, "load", source, *(applied.output for applied in written.values()))
    # A copy has to show what the source shows, whatever LeRobot's encoder made of a frame.
    as_loaded = np.load(f"{source}.npz")
    recorded |= {key: as_loaded[key] for key in ("shown", *LABELS) if key in as_loaded}
    misread = np.flatnonzero(recorded["shown"] != recorded["seen"])
    click.echo(f"Rows of the source itself whose frame shows another number: {misread.tolist()}")
    results = []
    for name, applied in written.items():
        loaded, summary = dict(np.load(f"{applied.output}.npz")), applied.summary()
        results.append(
            {"loader": str(loaded["versions"]), "copy": name}
            | {key: summary[key] for key in ("steps", "changed", "trimmed_steps", "moved_videos")}
            | {"episodes": loaded["n_episodes"], "labels": sum(key in loaded for key in LABELS)}
            | {"wrong": compare(loaded, recorded, applied)}
        )
    return results


@click.command(help=__doc__)
@click.argument("pythons", nargs=-1, required=True)
def main(pythons: tuple[str, ...]) -> None:
    results = []
    for python in pythons:
        with TemporaryDirectory() as work:
            results += check_version(python, Path(work))
    click.echo(pd.DataFrame(results).to_string(index=False))
    if any(result["wrong"] for result in results):
        raise click.ClickException("LeRobot loaded something other than what was written.")


if __name__ == "__main__":
    main()
