"""The code behind some names: every module that they reach, and the libraries that those use.

usn and the user's code are known by what their files mean, and libraries by their versions.
Each file is read once in a process, as it is imported once.
"""

import json
import sys
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from importlib.machinery import all_suffixes
from importlib.util import find_spec
from pathlib import Path

from usn.sweep.source_code import SourceCode, read_source

PACKAGE = Path(__file__).parent.parent

# These cannot change an output.
INERT_MODULES = (
    "usn.errors",
    "usn.runtime.checkpoints",
    "usn.runtime.files",
    "usn.runtime.progress",
)
INERT_LIBRARIES = {
    *("kedro", "kedro_datasets", "mlflow", "dask", "distributed", "fsspec", "filelock"),
    *("pydantic", "pydantic_core", "click", "rich", "tqdm", "structlog", "gym"),
    *("cachetools", "dataclasses_json", "lazy_loader"),
}
# What computes a library's results, where that is not just the distribution of its name.
DISTRIBUTIONS = {
    "sklearn": ("scikit-learn", "scipy", "numpy"),
    "scipy": ("scipy", "numpy"),
    "pandas": ("pandas", "numpy"),
    "gymnasium": ("gymnasium", "box2d", "numpy"),
    "yaml": ("pyyaml",),
}


@dataclass(frozen=True)
class CodeVersion:
    modules: dict[str, str]
    libraries: dict[str, str]


@cache
def code_version(*references: str) -> CodeVersion:
    """A reference is a module, or something in one: `losses` or `losses.SymmetricCE`."""
    modules, tops = set(), set()
    seen, pending = set(), list(references)
    while pending:
        if (reference := pending.pop()) in seen or reference.startswith(INERT_MODULES):
            continue
        seen.add(reference)
        tops.add(top := reference.partition(".")[0])
        if _library_distributions(top) is not None or not (chain := _modules_along(reference)):
            continue
        # Importing a module runs its packages' own lines too. usn's only gather names.
        modules.update(chain[-1:] if top == "usn" else chain)
        source = _source(chain[-1])
        attribute = reference.removeprefix(chain[-1]).lstrip(".").partition(".")[0]
        pending += [*source.imports, *source.lazy.get(attribute, ())]
        # usn names files such as policy.json, and a user may have a module called policy.
        pending += [
            name
            for name in source.mentions
            if (name.startswith("usn.") if top == "usn" else _is_source(name.partition(".")[0]))
        ]
    libraries = {name for top in tops for name in _library_distributions(top) or ()}
    return CodeVersion(
        # usn's own `__init__` holds its release number, which changes no result.
        {name: _source(name).digest for name in sorted(modules - {"usn"})},
        {name: version for name in sorted(libraries) if (version := library_version(name))},
    )


def defining_reference(reference: str) -> str:
    """Where something is written, if `reference` is only a package's short name for it."""
    module, _, name = reference.rpartition(".")
    if _is_source(module.partition(".")[0]) and _modules_along(reference)[-1:] == [module]:
        alias = _source(module).aliases.get(name, "")
        if alias.startswith(f"{module}."):
            return alias
    return reference


def module_digest(module: str) -> str | None:
    """None if the module is not to be found here."""
    return _source(module).digest if _locate(module)[0] else None


@cache
def library_version(distribution: str) -> str | None:
    """Without the build, as in 2.13.0+cpu: where a node ran changes it by rounding at most."""
    try:
        return metadata.version(distribution).partition("+")[0]
    except metadata.PackageNotFoundError:
        return None


def _is_source(top: str) -> bool:
    return any(_locate(top)) and _library_distributions(top) is None


@cache
def _library_distributions(top: str) -> tuple[str, ...] | None:
    """What to take the versions of, for a top-level module. None if its files are to be read."""
    if top == "usn":
        return None
    if top in sys.stdlib_module_names or top in INERT_LIBRARIES:
        return ()
    file, folders = _locate(top)
    places = folders or ([file] if file else [])
    if not any({"site-packages", "dist-packages"} & set(place.parts) for place in places):
        return None
    if top in DISTRIBUTIONS:
        return DISTRIBUTIONS[top]
    names = [top] if library_version(top) else _distributions_by_module().get(top, [])
    return None if not names or any(map(_was_built_from_source, names)) else tuple(names)


def _was_built_from_source(distribution: str) -> bool:
    """Such a package is edited and installed again without a new version."""
    origin = json.loads(metadata.distribution(distribution).read_text("direct_url.json") or "{}")
    return "dir_info" in origin or "vcs_info" in origin


_distributions_by_module = cache(metadata.packages_distributions)


def _modules_along(reference: str) -> list[str]:
    """The packages and the module that a dotted name passes through, if they have files."""
    parts = reference.split(".")
    names = (".".join(parts[:length]) for length in range(1, len(parts) + 1))
    return [name for name in names if _locate(name)[0]]


@cache
def _locate(module: str) -> tuple[Path | None, list[Path]]:
    """A module's file, and the folders of its submodules. Nothing is imported."""
    parent, _, name = module.rpartition(".")
    if module == "usn":
        return PACKAGE / "__init__.py", [PACKAGE]
    if not name.isidentifier() or module == "__main__":
        return None, []
    if not parent:
        if (spec := find_spec(module)) is None:
            return None, []
        file = Path(str(spec.origin)) if spec.has_location else None
        return file, [Path(folder) for folder in spec.submodule_search_locations or ()]
    # By listing, since a file system that ignores case would take `losses.GCE` for gce.py.
    entries = [entry for folder in _locate(parent)[1] for entry in folder.glob(f"{name}*")]
    folders = [entry for entry in entries if entry.name == name and entry.is_dir()]
    files = [folder / "__init__.py" for folder in folders]
    files += [entry for entry in entries if entry.name.removeprefix(name) in all_suffixes()]
    return next(filter(Path.is_file, files), None), folders


@cache
def _source(module: str) -> SourceCode:
    file = _locate(module)[0]
    assert file is not None
    return read_source(module, file)
