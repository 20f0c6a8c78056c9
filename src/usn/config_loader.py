"""Kedro's config loader, made to validate the parameters and to shape the graph."""

import warnings
from pathlib import Path
from typing import Any

from kedro.config import MissingConfigException, OmegaConfigLoader
from kedro.framework.project import pipelines
from kedro.utils import find_kedro_project
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from usn.config.base import merge, parse_settings
from usn.config.study import Parameters
from usn.config.tasks import SuppliedExpertSettings
from usn.errors import UsnError, describe_unknown
from usn.pipelines.wiring import named

_active: "StudyConfigLoader | None" = None

# Kedro registers its resolvers in a way that omegaconf 2.4 warns about on every run.
warnings.filterwarnings("ignore", message=r".*register_new_resolver.*")


class StudyConfigLoader(OmegaConfigLoader):
    """Each environment is a study, whose parameters are laid over those of `base` key by key."""

    def __init__(
        self, conf_source: str, env: str | None = None, runtime_params: dict[str, Any] | None = None
    ) -> None:
        try:
            super().__init__(
                conf_source,
                env,
                runtime_params,
                base_env="base",
                default_run_env="local",
                merge_strategy={"parameters": "soft"},
                custom_resolvers={
                    "storage_root": lambda: active_loader().parameters.storage.root,
                    "study_name": lambda: active_loader().study_name,
                },
            )
            self.study_name = "default" if env in (None, "local", "base") else str(env)
            self.parameters = self._read_parameters()
        except MissingConfigException as error:
            studies = [path.name for path in Path(conf_source).glob("*/") if path.name != "base"]
            if not studies or (env or "local") in studies:
                raise UsnError(str(error)) from error
            raise UsnError(describe_unknown("study", env or "local", studies)) from error
        except UsnError:
            raise
        except (YAMLError, OmegaConfBaseException, ValueError) as error:
            raise UsnError(f"cannot read the settings: {error}") from error
        global _active
        _active = self
        # The registry is cached for the process, and would keep the graph of an earlier study.
        pipelines.configure("usn.pipeline_registry")

    def __getitem__(self, key: str) -> dict[str, Any]:
        if key == "parameters":
            return dict(self.parameters)
        if key == "catalog":
            global _active
            _active = self
            return self._source_datasets() | super().__getitem__(key)
        return super().__getitem__(key)

    def _read_parameters(self) -> Parameters:
        # Kedro drops `--params` keys that no file has, which would hide a misspelt one.
        values = merge(super().__getitem__("parameters"), self.runtime_params or {})
        return parse_settings(Parameters, values)

    def _source_datasets(self) -> dict[str, Any]:
        """Raw catalog entries for the files that tasks name."""
        raw_layer = {"metadata": {"kedro-viz": {"layer": "raw"}}}
        entries: dict[str, Any] = {}
        for name, task in self.parameters.tasks.items():
            if isinstance(task.expert, SuppliedExpertSettings):
                entries[named(name, "supplied_expert")] = raw_layer | {
                    "type": "usn.datasets.SuppliedExpertDataset",
                    "filepath": task.expert.path,
                }
            if file := task.recordings_file:
                entries[named(name, "recordings_file")] = raw_layer | {
                    "type": "usn.datasets.RecordingsFileDataset",
                    "filepath": file.path,
                    "load_args": {
                        "env_id": task.environment and task.environment.id,
                        "n_actions": file.n_actions,
                        "mapping": {role: names.split(",") for role, names in file.map.items()},
                    },
                }
        return entries


def active_loader() -> StudyConfigLoader:
    """The loader of the latest session; the default study's if there has been none."""
    if _active is not None:
        return _active
    return StudyConfigLoader(str((find_kedro_project(Path.cwd()) or Path.cwd()) / "conf"))
