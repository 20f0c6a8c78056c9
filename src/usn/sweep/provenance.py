"""What made an output: its node's code, parameters and input versions."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, Self

from kedro.io import DataCatalog
from kedro.pipeline import Node
from pydantic_core import to_jsonable_python

from usn.datasets.atomic import AtomicDataset
from usn.sweep.code_version import code_version

NOTE = "provenance"
# Where a node ran changes its result by rounding at most.
IGNORED_PARAMETERS = ("params:device",)


def is_parameter(name: str) -> bool:
    return name.startswith("params:")


def node_code_version(node: Node) -> str:
    # A partial's own `__module__` does not survive every pickler.
    return code_version(getattr(node.func, "func", node.func).__module__)


def current_versions(node: Node, catalog: DataCatalog) -> dict[str, str | None]:
    """The version that each input was last loaded from, or else its latest."""
    return {
        name: getattr(catalog[name], "current_version", lambda: None)()
        for name in node.inputs
        if not is_parameter(name)
    }


@dataclass(frozen=True)
class Provenance:
    code: str
    parameters: dict[str, Any]
    inputs: dict[str, str | None]

    @classmethod
    def of(cls, node: Node, catalog: DataCatalog, versions: Mapping[str, str | None]) -> Self:
        parameters = {
            name.removeprefix("params:"): catalog[name].load()
            for name in node.inputs
            if is_parameter(name) and name not in IGNORED_PARAMETERS
        }
        return cls(
            code=node_code_version(node),
            parameters=to_jsonable_python(parameters | getattr(node.func, "keywords", {})),
            inputs={name: versions[name] for name in node.inputs if not is_parameter(name)},
        )

    @property
    def digest(self) -> str:
        return sha256(json.dumps(vars(self), sort_keys=True).encode()).hexdigest()[:16]

    def changed_parameters(self, earlier: Self) -> list[str]:
        return _changed_keys(self.parameters, earlier.parameters)

    def changed_inputs(self, earlier: Self, catalog: DataCatalog) -> list[str]:
        """A new version with the old content is no change: a plain run saves everything again."""

        def is_same(name: str) -> bool:
            dataset, versions = catalog.get(name), (self.inputs.get(name), earlier.inputs.get(name))
            return isinstance(dataset, AtomicDataset) and dataset.have_same_content(*versions)

        return [name for name in _changed_keys(self.inputs, earlier.inputs) if not is_same(name)]

    def changes_since(self, earlier: Self, catalog: DataCatalog) -> str | None:
        """Why outputs made as `earlier` says are out of date, or None if they are not."""
        reasons = []
        if changed := self.changed_parameters(earlier):
            reasons.append(f"changed parameters: {_first_few(changed)}")
        if self.code != earlier.code:
            reasons.append("changed code")
        if changed := self.changed_inputs(earlier, catalog):
            reasons.append(f"new inputs: {_first_few(changed)}")
        elif list(self.inputs) != list(earlier.inputs):
            reasons.append("reordered inputs")
        return "; ".join(reasons) or None


def _changed_keys(now: dict[str, Any], then: dict[str, Any]) -> list[str]:
    changed = []
    for key in now | then:
        if isinstance(now.get(key), dict) and isinstance(then.get(key), dict):
            changed += [f"{key}.{inner}" for inner in _changed_keys(now[key], then[key])]
        elif key not in now or key not in then or now[key] != then[key]:
            changed.append(key)
    return changed


def _first_few(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
