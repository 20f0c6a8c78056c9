"""Reading a study's parameters from a project's conf folder."""

import warnings
from pathlib import Path
from typing import Any

from kedro.config import MissingConfigException, OmegaConfigLoader
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from usn.config.base import merge, parse_settings
from usn.config.study import Parameters
from usn.errors import UsnError, describe_unknown

DEFAULT_STUDY_ENVS = (None, "local", "base")

# Kedro registers its resolvers in a way that omegaconf 2.4 warns about on every run.
warnings.filterwarnings("ignore", message=r".*register_new_resolver.*")


def read_parameters(
    conf: str, env: str | None, changes: dict[str, Any] | None = None
) -> Parameters:
    """`base`, with the study's folder laid over it key by key, and then `changes`.

    The merging is ours. Kedro's drops `--params` keys that no file has, which hides misspelt
    ones, and keeps a section's old keys when its `kind` changes.
    """
    base = _read_folder(conf, "base")
    if base is None:
        raise UsnError(f"{conf} has no base/parameters.yml. Make a project with `usn init DIR`.")
    study = _read_folder(conf, env or "local")
    if study is None and env not in DEFAULT_STUDY_ENVS:
        if Path(conf, str(env)).is_dir():
            raise UsnError(f"{Path(conf, str(env))} has no parameters.yml, so it is not a study.")
        studies = {path.parent.name for path in Path(conf).glob("*/parameters*")} - {"base"}
        raise UsnError(describe_unknown("study", env, studies))
    return parse_settings(Parameters, merge(merge(base, study or {}), changes or {}))


def _read_folder(conf: str, name: str) -> dict[str, Any] | None:
    try:
        return OmegaConfigLoader(conf, base_env=name, default_run_env=name)["parameters"]
    except MissingConfigException:
        return None
    except (YAMLError, OmegaConfBaseException, ValueError, TypeError, AttributeError) as error:
        raise UsnError(f"cannot read the parameters in conf/{name}: {error}") from error
