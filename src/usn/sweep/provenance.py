"""What made an output: its node's code, libraries, parameters and input versions."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from inspect import isclass, ismodule
from typing import Any, Self

from kedro.io import DataCatalog
from kedro.pipeline import Node
from pydantic_core import to_jsonable_python

from usn.config.names import ExpertNumbers
from usn.datasets.atomic import AtomicDataset
from usn.datasets.sources import SourceDataset
from usn.sweep.code_version import code_version
from usn.sweep.plug_ins import code_of_values, import_path, named_code
from usn.sweep.source_code import short_digest

NOTE = "provenance"
# Where a node ran changes its result by rounding at most.
IGNORED_PARAMETERS = ("params:device",)


def is_parameter(name: str) -> bool:
    return name == "parameters" or name.startswith("params:")


def current_versions(node: Node, catalog: DataCatalog) -> dict[str, str | None]:
    """The version that each input was last loaded from, or else its latest."""
    return {
        name: getattr(catalog.get(name), "current_version", lambda: None)()
        for name in node.inputs
        if not is_parameter(name)
    }


@dataclass(frozen=True)
class Provenance:
    """Stored as a note beside each output.

    Attributes:
        code: a digest of each module. Release 0.1.0 wrote one digest of them all.
        definitions: digests of how the node calls its function, and of how each of its
            environments is registered.
    """

    code: dict[str, str] | str
    parameters: dict[str, Any]
    inputs: dict[str, str | None]
    libraries: dict[str, str] = field(default_factory=dict)
    definitions: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, node: Node, catalog: DataCatalog, versions: Mapping[str, str | None]) -> Self:
        settings = {
            name.removeprefix("params:"): catalog[name].load()
            for name in node.inputs
            if is_parameter(name) and name not in IGNORED_PARAMETERS
        }
        keywords = getattr(node.func, "keywords", {})
        fixed = {key: own for key, own in keywords.items() if not isinstance(own, ExpertNumbers)}
        settings |= fixed
        parameters = _as_json(settings)
        inputs = {name: versions.get(name) for name in node.inputs if not is_parameter(name)}
        sources = [d for name in inputs if isinstance(d := catalog.get(name), SourceDataset)]
        references, definitions = named_code(
            [parameters, *({"id": source.load_args.get("env_id")} for source in sources)]
        )
        definitions["the node"] = call = _describe_call(node, len(fixed) == len(keywords))
        references |= code_of_values([settings, call])
        version = code_version(*sorted(references | {source.reader for source in sources}))
        digests = {name: _digest(_as_json(value)) for name, value in definitions.items()}
        return cls(version.modules, parameters, inputs, version.libraries, digests)

    @property
    def digest(self) -> str:
        return _digest(vars(self))

    @property
    def is_from_first_release(self) -> bool:
        """Its settings were laid out otherwise, and its users' files versioned otherwise."""
        return isinstance(self.code, str)

    def changed_parameters(self, earlier: Self) -> list[str]:
        return _changed_keys(self.parameters, earlier.parameters, earlier.is_from_first_release)

    def changed_inputs(self, earlier: Self, catalog: DataCatalog) -> list[str]:
        """A new version with the old content is no change: a plain run saves everything again."""

        def is_same(name: str) -> bool:
            dataset, versions = catalog.get(name), (self.inputs.get(name), earlier.inputs.get(name))
            if isinstance(dataset, AtomicDataset):
                return dataset.have_same_content(*versions)
            return earlier.is_from_first_release

        return [name for name in _changed_keys(self.inputs, earlier.inputs) if not is_same(name)]

    def changed_code(self, earlier: Self) -> list[str]:
        """The modules that differ, and each library that does with both its versions."""
        if isinstance(self.code, str) or isinstance(earlier.code, str):
            return [] if self.code == earlier.code else ["usn"]
        return _changed_keys(self.code, earlier.code) + [
            f"{name} {earlier.libraries.get(name, 'none')} to {self.libraries.get(name, 'none')}"
            for name in _changed_keys(self.libraries, earlier.libraries)
        ]

    def changed_definitions(self, earlier: Self) -> list[str]:
        return _changed_keys(self.definitions, earlier.definitions)

    def changes_since(self, earlier: Self, catalog: DataCatalog) -> str | None:
        """Why outputs made as `earlier` says are out of date, or None if they are not."""
        changes = {
            "changed parameters": self.changed_parameters(earlier),
            "changed code": self.changed_code(earlier),
            "new inputs": self.changed_inputs(earlier, catalog),
        }
        # Other inputs or another environment are other definitions too, and say more.
        if not any(changes.values()):
            changes["changed definition"] = self.changed_definitions(earlier)
        reasons = [f"{kind}: {first_few(names)}" for kind, names in changes.items() if names]
        return "; ".join(reasons) or None


def _describe_call(node: Node, with_outputs: bool) -> list[Any]:
    """Which function takes which dataset where, and any values that are bound into it."""
    function = node.func
    bound: list[Any] = []
    while isinstance(function, partial):
        bound, function = [*bound, *function.args], function.func
    bound += [cell.cell_contents for cell in getattr(function, "__closure__", None) or ()]
    owner = getattr(function, "__self__", function)
    state = None if isclass(owner) or ismodule(owner) else getattr(owner, "__dict__", None)
    return [function, node._inputs, node._outputs if with_outputs else None, bound, state]


def _as_json(value: Any) -> Any:
    return to_jsonable_python(value, inf_nan_mode="constants", fallback=_token)


def _token(value: Any) -> str:
    from dask.base import tokenize

    return import_path(value) if hasattr(value, "__qualname__") else tokenize(value)


def _digest(value: Any) -> str:
    return short_digest(json.dumps(value, sort_keys=True).encode())


def _changed_keys(now: dict[str, Any], then: dict[str, Any], in_both: bool = False) -> list[str]:
    changed = []
    for key in now | then:
        if isinstance(now.get(key), dict) and isinstance(then.get(key), dict):
            changed += [f"{key}.{inner}" for inner in _changed_keys(now[key], then[key], in_both)]
        elif now[key] != then[key] if key in now and key in then else not in_both:
            changed.append(key)
    return changed


def first_few(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
