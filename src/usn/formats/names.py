"""Which field plays which role: the user's mapping first, then the usual names."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from usn.errors import UsnError, describe_unknown
from usn.formats.source import Reading, quote

RoleMapping = Mapping[str, Sequence[str | int] | str | int]
Roles = dict[str, list[str]]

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
# `annotators` is a column of labels for each, and `annotator` says whose label a row has.
ROLES = (*USUAL_NAMES, "timestamp", "demonstrator", "annotators", "annotator", "ignore")
# The column that a copy gains, if it needs one for the actions and "action" is taken.
INFERRED = "inferred_action"
EVERY_OTHER = "*"

CLOCK = "time_?stamps?|date_?time|time|frame_?(id|name)"
TIME = "(time_?stamps?|date_?time|time)(_(s|secs?|seconds|ms|us|ns))?"

_PREFIX = re.compile(rf"(?:{'|'.join(USUAL_NAMES[role] for role in STATE_ROLES)}|s|features?)_")
_BOOKKEEPING = re.compile(
    rf"{CLOCK}|{TIME}|unnamed_\d+|index(_level_\d+)?|task_index|source_(row|episode)|{INFERRED}"
)
_ABOUT_AN_ACTION = re.compile(
    r"(log_?)?(p|prob\w*|its?)(_.*)?|(dist|mask|value|noise|time|count).*"
)


class NoRoles(UsnError):
    """The fields are not those of recordings."""


@lru_cache(maxsize=4096)
def normalise(name: str) -> str:
    """'Next Obs[0]' and 'nextObs_0' both become 'next_obs_0'."""
    words = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]|ID)", "_", name)
    return re.sub(r"[\W_]+", "_", words.casefold()).strip("_")


def is_column_title(cell: str) -> bool:
    """Whether a cell is the usual name of an observation or action column."""
    pattern = rf"(?:{_STATE}|{USUAL_NAMES['action']})(?:_?\d+)?"
    return re.fullmatch(pattern, normalise(cell)) is not None


def names_an_annotator(title: str) -> bool:
    return re.search(r"annotator|labell?er|(^|_)(rater|worker|coder)", normalise(title)) is not None


def is_bookkeeping(name: str) -> bool:
    return _BOOKKEEPING.fullmatch(normalise(name)) is not None


def assign_roles(names: Sequence[str], reading: Reading, hints: Roles) -> Roles:
    """The fields of each role that has any."""
    for role, patterns in reading.mapping.items():
        found = [name for p in patterns if p != EVERY_OTHER for name in _look_up(p, names)]
        if len(found) > 1 and role not in (*VECTOR_ROLES, "annotators", "ignore"):
            raise UsnError(f"--map {role} takes one name; got {quote(found)}.")
    roles = find_roles(names, reading, hints)
    if leaked := set(roles.get("action", [])) & set(roles.get("observation", [])):
        raise UsnError(f"--map gives {quote(sorted(leaked))} to both action and observation.")
    may_lack_actions = "annotators" in roles or reading.mapping.get("action") == []
    required = ["observation"] if may_lack_actions else ["observation", "action"]
    _require(required, names, roles | {"ignore": hints.get("ignore", [])})
    return roles


def find_roles(names: Sequence[str], reading: Reading, hints: Roles | None = None) -> Roles:
    """As `assign_roles`, for a file that may hold only some of the fields."""
    roles: Roles = {}
    for role, patterns in reading.mapping.items():
        roles[role] = []
        for pattern in patterns:
            with suppress(NoRoles):
                roles[role] += [] if pattern == EVERY_OTHER else _look_up(pattern, names)
    for role, hinted in (hints or {}).items():
        if role not in roles or role == "ignore":
            roles[role] = roles.get(role, []) + unused(hinted, roles)
    if reading.parts and "observation" not in roles:
        parts = {name: part_of(name, reading.parts) for name in unused(names, roles)}
        if set(parts.values()) >= set(reading.parts):
            roles["observation"] = [name for name, part in parts.items() if part]
    for patterns_by_role in (USUAL_NAMES, FALLBACK_NAMES):
        for role, pattern in patterns_by_role.items():
            if role not in roles and (found := _recognise(role, pattern, unused(names, roles))):
                roles[role] = found
    if "action" not in roles:
        roles["action"] = _buttons(unused(names, roles))
    if EVERY_OTHER in reading.mapping.get("observation", ()):
        roles["observation"] += _spare(names, roles)
    _line_up_states(roles, reading)
    return {role: found for role, found in roles.items() if found and role != "ignore"}


def split_file_name(path: Path) -> tuple[str | None, str]:
    """'run3_actions.csv' is the action of 'run3'. Most files have no such role."""
    stem = normalise(path.name.partition(".")[0])
    for role in (*STATE_ROLES[::-1], "action", "reward", "done", "terminated", "truncated"):
        if found := re.fullmatch(rf"(.+_)??(?:{USUAL_NAMES[role]})(_?\d+)?", stem):
            return role, "".join(found.groups(""))
    return None, stem


def role_of_file(path: Path) -> str | None:
    return split_file_name(path)[0]


def part_of(column: str, parts: Sequence[str]) -> str | None:
    """Which part of an observation a column such as 'obs.goal[1]' or 'goal_x' belongs to."""
    for key in (_without_prefix(column), normalise(column)):
        key = re.sub(r"(?<![^_])index_(?=\d)", "", key)  # Minari's name for a Tuple's part
        if found := [part for part in parts if f"{key}_".startswith(f"{normalise(part)}_")]:
            return max(found, key=len)
    return None


def check_mapping(mapping: RoleMapping) -> Roles:
    checked = {}
    for role, wanted in mapping.items():
        if role not in ROLES:
            raise UsnError(describe_unknown("--map role", role, ROLES))
        checked[role] = [
            str(name) for name in ([wanted] if isinstance(wanted, str | int) else wanted)
        ]
        if EVERY_OTHER in checked[role] and role != "observation":
            raise UsnError(f"only the observation can take every other column; not the {role}.")
    return checked


def _without_prefix(name: str) -> str:
    prefix = _PREFIX.match(plain := normalise(name))
    return plain[prefix.end() :] if prefix else plain


def _buttons(names: Sequence[str]) -> list[str]:
    """'action_left' and 'action_jump' make one action, but 'action_prob' is no part of it."""
    parts = {name: re.fullmatch("(?:actions?|acts?)_(.+)", normalise(name)) for name in names}
    found = [
        name for name, part in parts.items() if part and not _ABOUT_AN_ACTION.fullmatch(part[1])
    ]
    return found if len(found) > 1 else []


def _line_up_states(roles: Roles, reading: Reading) -> None:
    """Give the next observation's columns the order of the observation's."""
    keys = [_without_prefix(name) for name in roles.get("observation", [])]
    for role in STATE_ROLES[1:]:
        own = {_without_prefix(name): name for name in roles.get(role, [])}
        if role in reading.mapping or not own or len(set(keys)) < len(keys):
            continue
        if own.keys() == set(keys):
            roles[role] = [own[key] for key in keys]
        elif "observation" not in reading.mapping and [*own] == [*filter(str.isdigit, keys)]:
            # A column with no next value, such as 'obs_note', is no part of the state.
            roles["observation"] = roles["observation"][: len(own)]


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
            raise NoRoles(f"--map names column {pattern}; the columns are 0 to {len(names) - 1}.")
        return list(names[first : last + 1])
    if "*" in pattern:
        found = [name for name in names if fnmatchcase(name.casefold(), pattern.casefold())]
    else:
        found = [name for name in names if normalise(name) == normalise(pattern)]
        if len(found) > 1:
            raise UsnError(f"--map '{pattern}' could mean {quote(found)}. Give the exact name.")
    if not found:
        raise NoRoles(f"--map names '{pattern}', but the fields are {quote(names, 40)}.")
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
    if role == "action":
        return numbered
    named = [name for name in parts if not parts[name][2]]
    return numbered + [n for n in named if not numbered or parts[n][1] == parts[numbered[0]][1]]


def _spare(names: Sequence[str], roles: Roles) -> list[str]:
    """The fields with no role that could hold data, unlike an index or a clock."""
    return [name for name in unused(names, roles) if not is_bookkeeping(name)]


def _require(required: list[str], names: Sequence[str], roles: Roles) -> None:
    missing = [role for role in required if not roles.get(role)]
    if not missing:
        return
    spare = _spare(names, roles)
    example = {"action": spare.pop() if "action" in missing and spare else "NAME"}
    example["observation"] = ",".join(spare) if 0 < len(spare) <= 12 else "NAMES"
    options = " ".join(f'--map "{role}={example[role]}"' for role in missing)
    every = ' "observation=*" takes every other column.' * ("observation" in missing)
    if missing == ["action"]:
        every = " If nothing is labelled yet, give --map action= alone; for a column from each "
        every += "annotator, give --annotators NAMES."
    raise NoRoles(
        f"found no {' and no '.join(missing)} among the fields {quote(names, 40)}. "
        f"Say which to use, for example {options}.{every}"
    )
