"""The code that a node's settings bring with them: their classes, plug-ins and environments."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from importlib import import_module
from typing import Any

from pydantic import BaseModel

from usn.sweep.code_version import defining_reference
from usn.sweep.source_code import IMPORT_PATH


def code_of_values(values: Any) -> set[str]:
    """References to the classes of settings, with their logic and defaults, and to functions."""
    found = (item for item in _walk(values) if isinstance(item, BaseModel) or callable(item))
    return set(map(import_path, found))


def named_code(plain_values: Any) -> tuple[set[str], dict[str, Any]]:
    """References to the code that each `kind` and `id` names, and how each id is registered."""
    references, registrations = set(), {}
    for section in _walk(plain_values):
        if not isinstance(section, Mapping):
            continue
        for path in (section.get("kind"), section.get("id")):
            if isinstance(path, str) and "." in path and IMPORT_PATH.fullmatch(path):
                references.add(defining_reference(path.replace(":", ".")))
        if isinstance(env_id := section.get("id"), str):
            if ":" in env_id:
                references.add(env_id.partition(":")[0])
            for spec in _gymnasium_specs(env_id):
                makers = [spec.entry_point, *(w.entry_point for w in spec.additional_wrappers)]
                references |= {defining_reference(import_path(maker)) for maker in makers}
                registrations[spec.id] = [
                    list(map(import_path, makers)),
                    [spec.kwargs, *(wrapper.kwargs for wrapper in spec.additional_wrappers)],
                    [spec.max_episode_steps, getattr(spec.entry_point, "keywords", None)],
                ]
    return references, registrations


def import_path(target: Any) -> str:
    """The dotted name of an entry point, a function, a class, or a callable object's class."""
    if isinstance(target, str):
        return target.replace(":", ".")
    # A partial's own `__module__` does not survive every pickler.
    if isinstance(target, partial):
        return import_path(target.func)
    named = target if hasattr(target, "__qualname__") else type(target)
    return f"{named.__module__}.{named.__qualname__}"


def _gymnasium_specs(env_id: str) -> list[Any]:
    """Every version of the task, if the id leaves the version out."""
    from gymnasium.envs.registration import get_env_id, registry

    import_module("usn.environments")
    module, _, name = env_id.rpartition(":")
    # Whatever is wrong with the module is reported by the code that makes the environment.
    with suppress(Exception):
        import_module(module)
    specs = registry.values()
    return [s for s in specs if name in (s.id, get_env_id(s.namespace, s.name, None))]


def _walk(value: Any) -> Iterator[Any]:
    yield value
    if isinstance(value, BaseModel | Mapping):
        value = list(dict(value).values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _walk(item)
