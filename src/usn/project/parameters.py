"""Reading a study's parameters from a project's conf folder."""

import warnings
from difflib import get_close_matches
from typing import Any

from usn.config.base import merge, parse_settings
from usn.errors import UsnError, describe_unknown
from usn.project.conf_folder import ConfFolder
from usn.project.schema import Parameters
from usn.project.variants import with_variants
from usn.runtime.progress import warn_once

DEFAULT_STUDY_ENVS = (None, "local", "base")
# These hold usn's keys alone. Any other parameters file may add keys for the project's own nodes.
USN_FILES = ("parameters", "parameters_methods", "parameters_tasks")

# Kedro registers its resolvers in a way that omegaconf 2.4 warns about on every run.
warnings.filterwarnings("ignore", message=r".*register_new_resolver.*")


def read_parameters(
    conf: str, env: str | None, changes: dict[str, Any] | None = None
) -> Parameters:
    """usn's part of `read_all_parameters`."""
    return read_all_parameters(conf, env, changes)[0]


def read_all_parameters(
    conf: str, env: str | None, changes: dict[str, Any] | None = None
) -> tuple[Parameters, dict[str, Any]]:
    """usn's and the project's own: `base`, the study's folder over it key by key, then `changes`.

    The merging is ours. Kedro's drops `--params` keys that no file has, which hides misspelt
    ones, and keeps a section's old keys when its `kind` changes.
    """
    base, study = ConfFolder(conf, "base"), ConfFolder(conf, env or "local")
    if not (values := _read(base)):
        raise UsnError(f"{conf} has no base/parameters.yml. Make a project with `usn init DIR`.")
    study_values = _read(study)
    if not study_values and env not in DEFAULT_STUDY_ENVS:
        if not study.exists():
            raise UsnError(describe_unknown("study", env, study.sibling_studies()))
        if not any(map(study.files, ("catalog", "credentials", "globals"))):
            raise UsnError(
                f"conf/{env} sets nothing, so it would run the default study. "
                f"Write what this study changes in conf/{env}/parameters.yml."
            )
    values = merge(merge(values, study_values), changes or {})
    own = {key: values.pop(key) for key in _own_keys(base) | _own_keys(study) if key in values}
    for key in values.keys() - Parameters.model_fields.keys():
        raise UsnError(
            "the settings are not valid:\n  "
            f"{describe_unknown('key', key, [*Parameters.model_fields, *map(str, own)])} "
            "Keys for your own nodes go in conf/base/parameters_PIPELINE.yml."
        )
    return with_variants(parse_settings(Parameters, values)), own


def _read(folder: ConfFolder) -> dict[str, Any]:
    values = folder.parameters()
    if misnamed := folder.misnamed_files():
        message = (
            f"{misnamed[0]} is not read. A settings file's name starts with `parameters` and "
            "ends in .yml, .yaml or .json: rename it, or move it out of conf."
        )
        if not values:
            raise UsnError(message)
        warn_once(message)
    return values


def _own_keys(folder: ConfFolder) -> set[str]:
    own = set()
    for file in folder.files("parameters"):
        if str(file.with_suffix("")) in USN_FILES:
            continue
        pipeline = file.stem.removeprefix("parameters_")
        for key in set(folder.keys(file)) - Parameters.model_fields.keys():
            near = get_close_matches(str(key), Parameters.model_fields, n=1, cutoff=0.8)
            if near and key != pipeline:
                raise UsnError(
                    f"{file}: unknown key '{key}'; did you mean '{near[0]}'? If it is for your "
                    f"own nodes, put it under a key `{pipeline}`, or give it another name."
                )
            own.add(key)
    return own
