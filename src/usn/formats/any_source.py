"""Demonstrations from whatever a caller has."""

import os
from typing import Any

from usn.demonstrations.parquet import is_demonstration_file, read_demonstrations
from usn.demonstrations.value import Demonstrations
from usn.errors import UsnError
from usn.formats.importer import import_demonstrations
from usn.formats.names import RoleMapping
from usn.runtime.progress import console


def as_demonstrations(source: Any, columns: RoleMapping | None = None) -> Demonstrations:
    """Anything that `import_demonstrations` reads with no options, or else with these columns."""
    if isinstance(source, Demonstrations):
        return source
    if isinstance(source, str | os.PathLike) and is_demonstration_file(source):
        return read_demonstrations(source)
    try:
        imported = import_demonstrations(source)
    except UsnError:
        if not columns:
            raise
        imported = import_demonstrations(source, mapping=columns)
    for note in imported.notes:
        console.print(note)
    return imported.demonstrations
