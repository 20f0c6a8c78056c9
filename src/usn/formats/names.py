"""Which field plays which role: the user's mapping first, then the usual names."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise

from usn.errors import UsnError, describe_unknown
from usn.formats.source import quote

RoleMapping = Mapping[str, Sequence[str | int] | str]

_STATE = "(?:observations?|obs|states?)"

# Patterns for normalised names. `observation` comes after the roles whose names contain its own.
USUAL_NAMES = {
    "next_observation": f"(?:next|new)_?{_STATE}|{_STATE}_?next",
    "final_observation": f"(?:final|terminal)_{_STATE}",
    "observation": _STATE,
    "action": "actions?|acts?|action_(?:id|index|idx|name|label)",
    "reward": "rewards?|rews?",
    "episode": "episodes?|(?:episode|eps?|traj|trajectory)_?(?:ids?|index|idx|number|num|no)",
    "step": "steps?|step_?(?:id|index|idx|number|num|no)",
    "terminated": "terminateds?|terminations?|terminals?|is_terminal",
    "truncated": "truncateds?|truncations?|time_?outs?",
    "done": "dones?|is_done",
    "episode_start": "(?:episode|ep)_starts?|is_first|indices|cut_points",
    "episode_end": "(?:episode|ep)_(?:ends?|terminals?)|is_last",
    "episode_length": "(?:episode|ep|traj|trajectory)_(?:lengths?|lens?)",
}
# These could mean something else, so they count only where a role has no usual name.
FALLBACK_NAMES = {
    "next_observation": "next_s|s_next",
    "observation": "s|features?",
    "action": "a|labels?",
    "reward": "r",
    "episode": "ep|traj|trajectory",
    "step": "t|time_?steps?|frame_index",
    "episode_start": "starts|first",
    "episode_end": "ends",
    "episode_length": "lengths",
}
STATE_ROLES = ("observation", "next_observation", "final_observation")
VECTOR_ROLES = (*STATE_ROLES, "action")


def normalise(name: str) -> str:
    """'Next Obs[0]' and 'nextObs_0' both become 'next_obs_0'."""
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]|ID)", "_", name)
    return re.sub(r"[\W_]+", "_", words.casefold()).strip("_")


def is_column_title(cell: str) -> bool:
    """Whether a cell is the usual name of an observation or action column."""
    pattern = rf"(?:{_STATE}|{USUAL_NAMES['action']})(?:_?\d+)?"
    return re.fullmatch(pattern, normalise(cell)) is not None


def assign_roles(names: Sequence[str], mapping: RoleMapping) -> dict[str, list[str]]:
    """The fields of each role that has any. Observations and actions are required."""
    roles: dict[str, list[str]] = {}
    for role, wanted in mapping.items():
        if role not in USUAL_NAMES:
            raise UsnError(describe_unknown("--map role", role, USUAL_NAMES))
        patterns = [wanted] if isinstance(wanted, str) else wanted
        roles[role] = [name for pattern in patterns for name in _look_up(str(pattern), names)]
        if len(roles[role]) > 1 and role not in VECTOR_ROLES:
            raise UsnError(f"--map {role} takes one name; got {quote(roles[role])}.")
    if leaked := set(roles.get("action", [])) & set(roles.get("observation", [])):
        raise UsnError(f"--map gives {quote(sorted(leaked))} to both action and observation.")
    for patterns_by_role in (USUAL_NAMES, FALLBACK_NAMES):
        for role, pattern in patterns_by_role.items():
            if role not in roles and (found := _recognise(role, pattern, unused(names, roles))):
                roles[role] = found
    _require_observations_and_actions(names, roles)
    return {role: found for role, found in roles.items() if found}


def unused(names: Sequence[str], roles: Mapping[str, list[str]]) -> list[str]:
    taken = {name for found in roles.values() for name in found}
    return [name for name in names if name not in taken]


def _look_up(pattern: str, names: Sequence[str]) -> list[str]:
    """The fields that one --map name means: itself, a range of positions, or a wildcard."""
    if pattern in names:
        return [pattern]
    if span := re.fullmatch(r"(\d+)(?:-(\d+))?", pattern):
        first, last = int(span[1]), int(span[2] or span[1])
        if not first <= last < len(names):
            raise UsnError(f"--map names column {pattern}; the columns are 0 to {len(names) - 1}.")
        return list(names[first : last + 1])
    if "*" in pattern:
        found = [name for name in names if fnmatchcase(name.casefold(), pattern.casefold())]
    else:
        found = [name for name in names if normalise(name) == normalise(pattern)]
        if len(found) > 1:
            raise UsnError(f"--map '{pattern}' could mean {quote(found)}. Give the exact name.")
    if not found:
        raise UsnError(f"--map names '{pattern}', but the fields are {quote(names, 40)}.")
    return found


def _recognise(role: str, pattern: str, names: Sequence[str]) -> list[str]:
    plain = {name: normalise(name) for name in names}
    whole = [name for name in names if re.fullmatch(pattern, plain[name])]
    if len(whole) > 1:
        raise UsnError(
            f"{quote(whole)} could each be the {role}. Choose with --map {role}={whole[0]}."
        )
    if whole or role not in VECTOR_ROLES:
        return whole
    spread = re.compile(rf"({pattern})(?:_?(\d+)|_(.+))")
    parts = {name: part for name in names if (part := spread.fullmatch(plain[name]))}
    numbered = sorted((n for n in parts if parts[n][2]), key=lambda name: int(parts[name][2]))
    for before, after in pairwise(numbered):
        if int(parts[after][2]) != int(parts[before][2]) + 1 or parts[after][1] != parts[before][1]:
            raise UsnError(
                f"the {role} columns go from '{before}' to '{after}', so one is missing or "
                f"there are two sets. List the right ones with --map {role}=NAMES."
            )
    # 'obs_speed' is part of the observation, but 'action_prob' is no part of the action.
    return numbered if numbered or role == "action" else list(parts)


def _require_observations_and_actions(names: Sequence[str], roles: dict[str, list[str]]) -> None:
    missing = [role for role in ("observation", "action") if not roles.get(role)]
    if not missing:
        return
    spare = unused(names, roles)
    example = {"action": spare.pop() if "action" in missing and spare else "NAME"}
    example["observation"] = ",".join(spare) if 0 < len(spare) <= 12 else "NAMES"
    options = " ".join(f'--map "{role}={example[role]}"' for role in missing)
    raise UsnError(
        f"found no {' and no '.join(missing)} among the fields {quote(names, 40)}. "
        f"Say which to use, for example {options}."
    )
