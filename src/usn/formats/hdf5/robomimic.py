"""A robot's HDF5 file, as robomimic and Isaac Lab write it: `obs/*` is what the policy saw."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import h5py

from usn.formats.interpret.clock import as_rate, rate_among
from usn.formats.interpret.robot_states import Header, choose_states
from usn.formats.names import Roles, find_roles
from usn.formats.source import Reading, count, quote

GROUP, MASKS = "data", "mask"
TOTAL, LENGTH = "total", "num_samples"
DERIVED = "action_dict/.*|actions_abs|(abs|processed)_actions|(next_)?obs/(last_)?actions?"


def robot_hints(headers: Mapping[str, Header], reading: Reading) -> tuple[Roles, list[str]]:
    """Roles and notes, if the actions are vectors of floats and the observation has parts."""
    observed = [name for name in headers if name.startswith("obs/")]
    observed = observed or [name for name in headers if name.startswith("observations/")]
    if not observed:
        return {}, []
    roles = find_roles(list(headers), reading, {"observation": observed})
    actions = [headers[name] for name in roles.get("action", [])]
    if not any(action.dtype.kind == "f" and len(action.shape) == 2 for action in actions):
        return {}, []
    states, notes = roles.get("observation", []), list[str]()
    if "observation" not in reading.mapping:
        states, notes = choose_states(states, headers)
    following = [f"next_{name}" for name in states]
    has_following = all(name in headers for name in following)
    return {"observation": states, "next_observation": following * has_following}, notes


def claimed_rate(file: h5py.File) -> float | None:
    attributes = {**file.attrs, **(file[GROUP].attrs if GROUP in file else {})}
    if rate := rate_among(attributes):
        return rate
    with suppress(AttributeError, KeyError, TypeError, ValueError, ZeroDivisionError):
        settings: dict[str, Any] = json.loads(attributes["env_args"])
        if simulation := settings.get("sim_args"):  # Isaac Lab's
            return as_rate(1 / (simulation["dt"] * simulation["decimation"]))
        return rate_among(settings["env_kwargs"])
    return None


def contradictions(file: h5py.File, lengths: Mapping[str, int]) -> list[str]:
    """`lengths` has the number of actions in each episode's group."""
    found, total = [], sum(lengths.values())
    if GROUP in file and _differs(claim := file[GROUP].attrs.get(TOTAL, total), total):
        found.append(f"the attribute '{TOTAL}' gives {claim} steps, and there are {total}")
    if wrong := [g for g, n in lengths.items() if _differs(file[g].attrs.get(LENGTH, n), n)]:
        found.append(
            f"the attribute '{LENGTH}' is not the number of actions in "
            f"{count(len(wrong), 'episode')} ({quote(wrong, 4)})"
        )
    return found


def _differs(claim: Any, number: int) -> bool:
    with suppress(TypeError, ValueError):
        return float(claim) != number
    return False
