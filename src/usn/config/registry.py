"""One door for every `kind`: a built-in name, or the import path of the user's own code."""

import pkgutil
import re
from typing import Any

from usn.errors import UsnError

IMPORT_PATH = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)+")


def is_import_path(kind: object) -> bool:
    return isinstance(kind, str) and IMPORT_PATH.fullmatch(kind) is not None


def import_object(path: str) -> Any:
    """What `module.Name` names."""
    module, _, name = path.rpartition(".")
    try:
        return pkgutil.resolve_name(f"{module}:{name}")
    except Exception as error:  # Importing runs the user's module, which may fail in any way.
        is_absent = isinstance(error, ModuleNotFoundError) and module.startswith(str(error.name))
        cure = " Put the module in the project's src folder, or install it." * is_absent
        raise UsnError(f"cannot import {path}: {type(error).__name__}: {error}.{cure}") from error
