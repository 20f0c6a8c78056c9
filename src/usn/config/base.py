"""What all settings share, and how their faults are worded."""

import os
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PositiveInt,
    ValidationError,
    model_validator,
)

from usn.config.registry import path_of
from usn.errors import UsnError, describe_unknown

Share = Annotated[float, Field(ge=0, le=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Widths = Annotated[tuple[PositiveInt, ...], Field(min_length=1)]
Channels = Annotated[Widths, Field(max_length=3)]
Location = Annotated[str, AfterValidator(os.path.expanduser)]
# Names become folders, and parts of dataset names in which a double underscore is the separator.
Name = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9]*(_[A-Za-z0-9]+)*$")]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _name_the_nearest_key(cls, values: Any) -> Any:
        if isinstance(values, dict):
            for key in values.keys() - cls.model_fields.keys():
                raise ValueError(describe_unknown("key", key, cls.model_fields))
        return values

    @model_validator(mode="before")
    @classmethod
    def _refuse_yes_for_a_number(cls, values: Any) -> Any:
        """YAML reads yes, no, on and off as booleans, which would pass for 1 and 0."""
        for key, value in values.items() if isinstance(values, dict) else ():
            items = value if isinstance(value, list | tuple) else [value]
            takes_no_flag = key in cls.model_fields and cls.model_fields[key].annotation is not bool
            if takes_no_flag and any(isinstance(item, bool) for item in items):
                raise ValueError(
                    f"{key} is yes, no, on, off, true or false, which is no number or name. Write "
                    "a number, or put a name in quotes."
                )
        return values


SomeSettings = TypeVar("SomeSettings", bound=Settings)


def parse_settings(model: type[SomeSettings], values: Any) -> SomeSettings:
    """Validate `values`, raising one `UsnError` with a line for each fault."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        # A fault in shared settings recurs in everything that inherits them: show it once.
        faults: dict[str, str] = {}
        for fault in error.errors():
            own_message = fault["type"] == "value_error"
            message = fault["msg"].removeprefix("Value error, ")
            if not own_message and fault["type"] != "missing":
                message += f"; got {fault['input']!r}."
            faults.setdefault(message, ".".join(map(str, fault["loc"])))
        lines = [f"{place}: {message}" if place else message for message, place in faults.items()]
        raise UsnError("\n  ".join(["the settings are not valid:", *lines])) from None


def expand_extends(
    sections: dict[str, dict[str, Any]], noun: str, root: dict[str, Any]
) -> dict[str, dict[str, Any]]:
    """Each section laid over the one that it `extends`, or else over `root`."""

    def expand(name: str, heirs: tuple[str, ...]) -> dict[str, Any]:
        parent = sections[name].get("extends")
        if parent is None:
            inherited = root
        elif not isinstance(parent, str) or parent not in sections:
            raise ValueError(f"{noun}s.{name}: {describe_unknown(noun, parent, sections)}")
        elif parent in heirs:
            raise ValueError(f"{noun}s.{name} and {parent} extend each other.")
        else:
            inherited = expand(parent, (*heirs, name))
        return merge(inherited, {k: value for k, value in sections[name].items() if k != "extends"})

    return {name: expand(name, ()) for name in sections}


def merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Lay `changes` over `base`. A section that changes its `kind` starts afresh."""
    if path_of(changes.get("kind", base.get("kind"))) != base.get("kind"):
        return changes
    merged = dict(base)
    for key, value in changes.items():
        both_sections = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = merge(base[key], value) if both_sections else value
    return merged
