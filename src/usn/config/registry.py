"""One door for every `kind`: a built-in name, or the import path of the user's own code."""

import inspect
import pkgutil
import re
from collections.abc import Mapping
from typing import Annotated, Any, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

from usn.errors import UsnError, describe_unknown

IMPORT_PATH = re.compile(r"[^\W\d]\w*(\.[^\W\d]\w*)+")

# Classes that a Python caller handed over as they are. One made in a function has no import path.
_given: dict[str, Any] = {}


def is_import_path(kind: object) -> bool:
    return isinstance(kind, str) and IMPORT_PATH.fullmatch(kind) is not None


def path_of(kind: Any) -> Any:
    """The name under which `import_object` finds a class or function. Anything else stays."""
    if not (inspect.isclass(kind) or inspect.isfunction(kind)):
        return kind
    path = re.sub(r"[^\w.]", "_", f"{kind.__module__}.{kind.__name__}")
    _given[path] = kind
    return path


def import_object(path: str) -> Any:
    """What `module.Name` names."""
    module, _, name = path.rpartition(".")
    try:
        return _given.get(path) or pkgutil.resolve_name(f"{module}:{name}")
    except Exception as error:  # Importing runs the user's module, which may fail in any way.
        is_absent = isinstance(error, ModuleNotFoundError) and module.startswith(str(error.name))
        cure = " Put the module in the project's src folder, or install it." * is_absent
        raise UsnError(f"cannot import {path}: {type(error).__name__}: {error}.{cure}") from error


def _check_path(kind: str) -> str:
    if not is_import_path(kind):
        raise ValueError(f"{kind!r} is no import path, such as my_module.MyClass.")
    return kind


class PluginSettings(BaseModel):
    """The user's own class. Every key but `kind` is one of its keywords."""

    model_config = ConfigDict(extra="allow", frozen=True)

    kind: Annotated[str, BeforeValidator(path_of), AfterValidator(_check_path)]

    @property
    def keywords(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    @property
    def is_baseline(self) -> bool:
        """Those that come with usn clone discrete actions, and read no next state."""
        return self.kind.startswith("usn.baselines.")

    def load(self, *arguments: Any, base: type = object) -> type:
        """The class, once it is known to take these arguments and keywords."""
        found = import_object(self.kind)
        if not (inspect.isclass(found) and issubclass(found, base)):
            wanted = "a class" if base is object else f"a subclass of {base.__name__}"
            raise UsnError(f"{self.kind} must be {wanted}.")
        try:
            inspect.signature(found).bind(*arguments, **self.keywords)
        except TypeError as error:
            raise UsnError(f"cannot make {self.kind}{inspect.signature(found)}: {error}.") from None
        return found

    def build(self, *arguments: Any, base: type = object) -> Any:
        return self.load(*arguments, base=base)(*arguments, **self.keywords)


def build(settings: Any, built_in: Mapping[str, type]) -> Any:
    """The object that a section's `kind` names, made with the section's other keys."""
    if isinstance(settings, PluginSettings):
        return settings.build()
    return built_in[settings.kind](**settings.model_dump())


def by_kind(family: str, *built_in: type[BaseModel]) -> BeforeValidator:
    """Read a section with the model that its `kind` names, or else as a plug-in."""
    models = {kind: model for model in built_in for kind in _kinds_of(model)}

    def validate(values: Any) -> Any:
        if isinstance(values, (*built_in, PluginSettings)):
            return values
        if not isinstance(values, dict) or "kind" not in values:
            raise ValueError(
                f"write a section with a kind, such as {{kind: {next(iter(models))}}}."
            )
        kind = path_of(values["kind"])
        if is_import_path(kind):
            return PluginSettings.model_validate(values)
        if not isinstance(kind, str) or kind not in models:
            raise ValueError(describe_unknown_kind(family, kind, models))
        return models[kind].model_validate(values)

    return BeforeValidator(validate)


def _kinds_of(model: type[BaseModel]) -> tuple[str, ...]:
    field = model.model_fields["kind"]
    return get_args(field.annotation) or (field.default,)


def describe_unknown_kind(family: str, kind: object, known: Any) -> str:
    own = "Your own is named by its import path, such as my_module.MyClass."
    return f"{describe_unknown(family, kind, known)} {own}"
