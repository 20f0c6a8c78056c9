"""Kedro's config loader, made to validate the parameters and to shape the graph."""

from pathlib import Path
from typing import Any

from kedro.framework import project
from kedro.utils import find_kedro_project
from omegaconf import DictConfig, OmegaConf

from usn.config.names import named
from usn.config.tasks import SuppliedExpertSettings
from usn.project.conf_folder import ConfLoader
from usn.project.folder import shipped_conf
from usn.project.parameters import DEFAULT_STUDY_ENVS, read_all_parameters
from usn.project.schema import Parameters

# A project that release 0.1.0 made has no entries for these, and takes the shipped ones.
LATER_DATASETS = (
    *("tuning", "{task}__{method}__settings", "{task}__trial"),
    *("aggregates", "latex_tables", "returns_pdf", "returns_svg"),
)

_active: "StudyConfigLoader | None" = None


class StudyConfigLoader(ConfLoader):
    """Each environment is a study. Its parameters are read and checked as the loader is made."""

    parameters: Parameters

    def __init__(
        self,
        conf_source: str,
        env: str | None = None,
        runtime_params: dict[str, Any] | None = None,
        **options: Any,
    ) -> None:
        self.study_name = "default" if env in DEFAULT_STUDY_ENVS else str(env)
        resolvers = options.get("custom_resolvers", {}) | {
            "storage_root": lambda: active_loader().parameters.storage.root,
            "study_name": lambda: active_loader().study_name,
        }
        self._register_new_resolvers(resolvers)
        self.parameters, self._own_parameters = read_all_parameters(
            conf_source, env, runtime_params
        )
        options |= {"base_env": "base", "default_run_env": "local", "custom_resolvers": resolvers}
        super().__init__(conf_source, env, runtime_params, **options)
        global _active
        _active = self
        # The registry is cached for the process, and would keep the graph of an earlier study.
        project.pipelines.configure(f"{project.PACKAGE_NAME or 'usn'}.pipeline_registry")

    def __getitem__(self, key: str) -> dict[str, Any]:
        if key == "parameters":
            return dict(self.parameters) | self._own_parameters
        if key == "catalog":
            global _active
            _active = self
            return self._source_datasets() | _later_datasets() | super().__getitem__(key)
        return super().__getitem__(key)

    def _source_datasets(self) -> dict[str, Any]:
        """Raw catalog entries for the files that tasks name."""
        raw_layer = {"metadata": {"kedro-viz": {"layer": "raw"}}}
        entries: dict[str, Any] = {}
        for name, task in self.parameters.tasks.items():
            if isinstance(task.expert, SuppliedExpertSettings):
                entries[named(name, "supplied_expert")] = raw_layer | {
                    "type": "usn.datasets.SuppliedExpertDataset",
                    "filepath": task.expert.path,
                    "load_args": {"raw_observations": task.expert.raw_observations},
                }
            if file := task.recordings_file:
                entries[named(name, "recordings_file")] = raw_layer | {
                    "type": "usn.datasets.RecordingsFileDataset",
                    "filepath": file.path,
                    "load_args": {
                        "env_id": task.environment and task.environment.id,
                        "env_kwargs": task.environment and task.environment.kwargs,
                        **file.keywords(),
                    },
                }
        return entries


def _later_datasets() -> dict[str, Any]:
    shipped = OmegaConf.load(shipped_conf() / "base/catalog.yml")
    assert isinstance(shipped, DictConfig)
    return {name: OmegaConf.to_container(shipped[name], resolve=True) for name in LATER_DATASETS}


def active_loader() -> StudyConfigLoader:
    """The loader of the latest session; the default study's if there has been none."""
    if _active is not None:
        return _active
    return StudyConfigLoader(str((find_kedro_project(Path.cwd()) or Path.cwd()) / "conf"))
