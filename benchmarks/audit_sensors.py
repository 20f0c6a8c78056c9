"""How well the audit names faults of sensors, merges and files that were added to real recordings.

    python benchmarks/audit_sensors.py NAME=SOURCE ... [--tool lerobot-doctor] [--held-back]

No action is wrong in any of them, so none may change. A fault is named rightly in an episode if
the audit reports its kind and stream there. It is noticed if the tool reports it at all.
"""

import re
from dataclasses import replace
from typing import Any, NamedTuple

import click
import numpy as np
from robot_peers import doctor_notices, doctors_warnings
from robot_runs import Runs, named_paths, with_run_options
from scipy.spatial.transform import Rotation

from usn.audit import audit_labels
from usn.demonstrations import Demonstrations, import_demonstrations
from usn.errors import UsnError
from usn.noise import FaultyRecording, add_fault
from usn.noise.channels import Channels

SCATTERED: dict[str, Any] = {"rate": 0.2}
BATCH: dict[str, Any] = {"rate": 1 / 3, "consecutive": True}
SENSOR = BATCH | {"stream": "state", "shared": True}


class Case(NamedTuple):
    """`doctor` is a pattern for the warning of lerobot-doctor's that covers it, if one does."""

    kind: str
    settings: dict[str, Any]
    doctor: str = ""


CASES = {
    "frozen state": Case("stuck", SCATTERED | {"stream": "state", "channel": "all"}, "stuck"),
    "swapped state": Case("swapped", SENSOR, "state.*shift"),
    "offset state": Case("offset", SENSOR | {"size": 1.5}, "state.*shift"),
    "late joint": Case("lag", SENSOR | {"rows": 6, "channel": None}),
    "degrees": Case("convention", BATCH | {"how": "degrees"}, "shift"),
    "another zero": Case("convention", BATCH | {"how": "zero"}, "shift"),
    "reversed gripper": Case("convention", BATCH | {"how": "direction"}, "shift"),
    "deltas": Case("convention", BATCH | {"how": "deltas"}, "shift"),
    "encoder wrap": Case("wrap", SCATTERED, "jump"),
    "quaternion flip": Case("wrap", SCATTERED | {"how": "quaternion"}, "jump"),
    "duplicate": Case("duplicate", SCATTERED, "duplicate"),
    "joined episodes": Case("reset", SCATTERED, "jump"),
    "missing numbers": Case("missing", SCATTERED, "NaN"),
}


def with_quaternion(clean: Demonstrations) -> Demonstrations:
    """Four more channels and columns, last: the rotation by three joints that move."""
    channels = Channels(clean, clean.actions)
    joints = sorted(channels.columns, key=lambda own: -channels.moves[:, own].mean())[:3]
    if len(joints) < 3:
        raise UsnError("a rotation needs three joints.")

    def extended(values: np.ndarray, columns: list[int]) -> np.ndarray:
        angles = (values[:, columns] - channels.mean[joints]) / channels.spread[joints] / 3
        return np.hstack([values, Rotation.from_rotvec(angles + 0.5).as_quat()], dtype=np.float32)

    states = extended(clean.observations, [channels.columns[own] for own in joints])
    flags = clean.episodes, clean.terminated, clean.truncated
    actions = extended(clean.actions, joints)
    plain = Demonstrations(states, actions, *flags, n_actions=actions.shape[1])
    return replace(plain, timestamps=clean.timestamps, fps=clean.fps)


def gripper_of(clean: Demonstrations) -> int:
    """Of the channels named for a gripper or a finger, the one that moves most; else the last."""
    names, spread = clean.label_names, clean.actions.std(axis=0)
    named = [at for at, name in enumerate(names) if re.search("(?i)grip|hand|finger", name)]
    return max(named, key=spread.__getitem__, default=len(names) - 1)


def with_fault(clean: Demonstrations, case: Case, seed: int) -> FaultyRecording:
    settings = dict(case.settings)
    if case.kind == "stuck":
        settings |= dict.fromkeys(["shortest", "longest"], int(np.median(clean.lengths)) // 4)
    if settings.get("how") == "quaternion":
        settings["channel"] = clean.n_actions - 4
    if settings.get("how") == "direction":
        settings["channel"] = gripper_of(clean)
    return add_fault(clean, case.kind, seed=seed, **settings)


def by_usn(faulty: FaultyRecording, case: Case, seed: int) -> dict[str, Any]:
    audit, is_hit = (
        audit_labels(faulty.demonstrations, seed=seed),
        np.array([*map(bool, faulty.kinds)]),
    )
    faults = audit.faults[audit.faults["kind"] == case.kind]
    if stream := case.settings.get("stream"):
        faults = faults[faults["stream"] == stream]
    is_named = np.isin(range(len(is_hit)), faults["episode"].dropna())
    return {
        "named_rightly": is_named[is_hit].mean(),
        "noticed": float(is_named[is_hit].any()),
        "sound_episodes_reported": is_named[~is_hit].mean(),
        "sound_episodes_changed": audit.table.groupby("episode")["flagged"].any().mean(),
        "reliability": audit.reliability,
    }


@click.command(help=__doc__)
@click.argument("sources", nargs=-1, metavar="NAME=SOURCE...")
@click.option("--tool", type=click.Choice(["usn audit", "lerobot-doctor"]), default="usn audit")
@click.option("--fault", "faults", multiple=True, type=click.Choice(list(CASES)))
@with_run_options
def main(sources: tuple[str, ...], tool: str, faults: tuple[str, ...], runs: Runs) -> None:
    faults = faults or tuple(own for own in CASES if tool == "usn audit" or CASES[own].doctor)
    for name, path in named_paths(sources):
        recorded = import_demonstrations(path).demonstrations
        for fault, seed in runs.to_do(name, faults, tool):
            try:
                clean = with_quaternion(recorded) if "quaternion" in fault else recorded
                faulty = with_fault(clean, case := CASES[fault], seed)
            except UsnError as error:
                click.echo(f"It cannot have that fault: {error}", err=True)
                continue
            if tool == "usn audit":
                row = by_usn(faulty, case, seed)
            else:
                warnings = map(doctors_warnings, (faulty.demonstrations, clean))
                row = {"noticed": float(doctor_notices(case.doctor, *warnings))}
            runs.add(name, fault, tool, seed, episodes=clean.n_episodes, **row)


if __name__ == "__main__":
    main()
