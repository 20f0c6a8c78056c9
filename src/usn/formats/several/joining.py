"""Whether several files follow one another, or hold the same steps."""

from collections.abc import Callable, Sequence
from pathlib import Path

from usn.errors import UsnError
from usn.formats.base import Format
from usn.formats.names import find_roles, role_of_file, unused
from usn.formats.several.end_to_end import EndToEnd
from usn.formats.several.side_by_side import SideBySide
from usn.formats.source import NoRows, Reading, Source, count, quote, reporting


def join_formats(
    names: Sequence[str], openers: Sequence[Callable[[], Format]], reading: Reading
) -> Format:
    parts, empty = [], []
    for name, open_format in zip(names, openers, strict=True):
        try:
            with reporting(name):
                part = open_format()
                parts.append((name, part, part.source))
        except NoRows:
            empty.append(name)
    if not parts:
        raise NoRows
    named = [(name, part) for name, part, _ in parts]
    roles = [_roles_of_file(name, source, reading) for name, _, source in parts]
    has_both = [bool(found.get("action") and found.get("observation")) for found in roles]
    if sum("action" in found for found in roles) == 1 < len(parts) and not any(has_both):
        joined: Format = SideBySide(named, roles, reading)
    elif any(has_both) and not all(has_both):
        raise UsnError(
            f"{named[has_both.index(False)][0]} lacks the observations or actions that "
            f"{named[has_both.index(True)][0]} has. Correct it, or name the files to import."
        )
    elif len(parts) > 1:
        joined = EndToEnd(named, reading)
    else:
        joined = named[0][1]
        joined.source.notes.insert(0, f"Read {quote([named[0][0]])}.")
    if empty:
        joined.source.notes.append(
            f"Skipped {count(len(empty), 'file')} with no rows: {quote(empty, 4)}."
        )
    return joined


def _roles_of_file(name: str, source: Source, reading: Reading) -> dict[str, list[str]]:
    """Every spare column of 'actions.csv' is the action, whatever its title."""
    titles = list(source.fields)
    roles, role = find_roles(titles, reading, source.hints), role_of_file(Path(name))
    if role is None or {"observation", "action"} <= roles.keys():
        return roles
    spare = [
        title for title in unused(titles, roles) if title not in source.hints.get("ignore", ())
    ]
    return {role: spare} | roles if spare else roles
