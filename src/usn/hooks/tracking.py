"""Decide what MLflow has yet to be told. Notes beside the data make this safe to repeat."""

import atexit
import json
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kedro.framework.hooks import hook_impl
from kedro.io import DataCatalog
from kedro.pipeline import Pipeline

from usn.config_loader import active_loader
from usn.datasets.atomic import AtomicDataset
from usn.pipelines.wiring import SEPARATOR, named
from usn.progress import progress_bar
from usn.sweep.provenance import NOTE

if TYPE_CHECKING:
    import pandas as pd

    from usn.hooks.mlflow_runs import StudyRun

TRACKED = "mlflow"
REPORTS = ("results", "summary", "comparisons", "returns_figure", "report")
CORRELATION_REPORTS = ("correlations", "correlation_figure")


class TrackingHooks:
    """A parent run for the study and a child for each policy, all logged from this process."""

    def __init__(self) -> None:
        self._run: StudyRun | None = None

    @hook_impl
    def before_pipeline_run(self, run_params: dict[str, Any], catalog: DataCatalog) -> None:
        from usn.hooks.mlflow_runs import StudyRun

        loader = active_loader()
        self._close("KILLED")  # A notebook's earlier run may have been interrupted.
        self._catalog, self._process = catalog, os.getpid()
        self._run = StudyRun(loader.study_name, loader.parameters, Path(run_params["project_path"]))
        # Kedro calls no hook on Ctrl-C.
        atexit.register(self._close, "KILLED")

    @hook_impl
    def after_dataset_saved(self, dataset_name: str) -> None:
        if (
            self._run
            and self._process == os.getpid()
            and dataset_name.endswith(named("", "curves"))
        ):
            self._log_training(self._run, dataset_name.removesuffix(named("", "curves")))

    @hook_impl
    def after_pipeline_run(self, pipeline: Pipeline) -> None:
        run, datasets = self._run, pipeline.datasets()
        assert run is not None
        study = active_loader().parameters.study
        stacks = [named(part.name, method) for part in study.parts for method in part.methods]
        stacks = [stack for stack in stacks if named(stack, "policies") in datasets]
        results = self._catalog["results"].load() if "results" in pipeline.all_outputs() else None
        with progress_bar("Logging to MLflow", len(stacks)) as advance:
            for stack in stacks:
                self._log_training(run, stack)
                if results is not None:
                    self._log_scores(run, stack, results)
                advance()
        for name in pipeline.all_outputs().intersection(REPORTS + CORRELATION_REPORTS):
            if isinstance(dataset := self._catalog[name], AtomicDataset):
                run.attach(name, dataset.file_name, dataset.read(), str(dataset.current_version()))
        self._close("FINISHED")

    @hook_impl
    def on_pipeline_error(self) -> None:
        self._close("FAILED")

    def _close(self, status: str) -> None:
        atexit.unregister(self._close)
        if self._run is not None:
            self._run.close(status)
            self._run = None

    def _dataset(self, stack: str, kind: str) -> AtomicDataset:
        dataset = self._catalog[named(stack, kind)]
        assert isinstance(dataset, AtomicDataset)
        return dataset

    def _log_training(self, run: "StudyRun", stack: str) -> None:
        policies = self._dataset(stack, "policies")
        version = str(policies.current_version())
        with run.lock:
            if (policies.read_note(TRACKED) or {}).get("parent") == run.id:
                return
            children = run.log_policies(
                stack,
                description=json.loads(policies.read()),
                curves=self._dataset(stack, "curves").at(version).load(),
                versions={named(stack, "policies"): version} | self._lineage(policies),
            )
            policies.write_note(TRACKED, {"parent": run.id, "children": children}, version)

    def _log_scores(self, run: "StudyRun", stack: str, results: "pd.DataFrame") -> None:
        policies, scores = self._dataset(stack, "policies"), self._dataset(stack, "scores")
        references = self._dataset(stack.partition(SEPARATOR)[0], "references")
        versions = {"scores": scores.current_version(), "references": references.current_version()}
        note = policies.read_note(TRACKED)
        assert note is not None
        if note.get("scored") != versions:
            own = scores.load()[["task", "method", "noise", "rate", "seed"]].merge(results, "left")
            run.log_scores(note["children"], own, str(versions["scores"]))
            policies.write_note(
                TRACKED, note | {"scored": versions}, str(policies.current_version())
            )

    def _lineage(self, dataset: AtomicDataset) -> dict[str, str]:
        """The version of every dataset upstream of this one."""
        inputs = (dataset.read_note(NOTE) or {}).get("inputs", {})
        lineage = dict(inputs)
        for name, version in inputs.items():
            if isinstance(upstream := self._catalog.get(name), AtomicDataset):
                lineage |= self._lineage(upstream.at(version))
        return lineage
