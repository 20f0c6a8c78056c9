"""Kedro's context, made to check a project's hooks and to give Kedro-Viz names that fit."""

import traceback
from typing import Any

from kedro.framework.context import KedroContext
from kedro.framework.project import pipelines, settings
from kedro.io import CatalogProtocol

from usn.errors import UsnError
from usn.hooks import PreflightHooks, ProvenanceHooks
from usn.project.config_loader import active_loader
from usn.project.overview import Overview
from usn.project.short_names import ShortNames

VIZ_LOADER = "kedro_viz.integrations.kedro.data_loader"


class StudyContext(KedroContext):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for needed in (PreflightHooks, ProvenanceHooks):
            if not any(isinstance(hook, needed) for hook in settings.HOOKS):
                raise UsnError(
                    "HOOKS in settings.py leaves out usn's, which keep results from going stale. "
                    "Write HOOKS = (YourHooks(), *usn.settings.HOOKS)."
                )

    @property
    def catalog(self) -> CatalogProtocol:
        """Kedro-Viz has no labels apart from names, so it is shown a renamed copy of the graph."""
        catalog = super().catalog
        callers = (frame.f_globals.get("__name__") for frame, _ in traceback.walk_stack(None))
        if VIZ_LOADER in callers:
            whole = pipelines["__default__"]
            short = ShortNames(active_loader().parameters.study, pipelines.values())
            pipelines.update({name: short.rename(graph) for name, graph in pipelines.items()})
            overview = Overview(whole)
            pipelines["whole_study"] = pipelines["__default__"]
            pipelines["__default__"] = short.rename(overview.graph)
            shown = {title: names[0] for title, names in overview.datasets.items()}
            for title, name in (shown | {new: old for old, new in short.datasets.items()}).items():
                if title != name and (dataset := catalog.get(name)) is not None:
                    catalog[title] = dataset
        return catalog
