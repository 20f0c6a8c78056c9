"""Decide what MLflow has yet to be told. Notes beside the data make this safe to repeat."""

import atexit
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kedro.framework.hooks import hook_impl
from kedro.io import DataCatalog
from kedro.pipeline import Pipeline

from usn.config.names import SEPARATOR, named
from usn.datasets.atomic import AtomicDataset, DamagedFileError
from usn.project.config_loader import active_loader
from usn.runtime.progress import console, progress_bar
from usn.sweep.provenance import NOTE

if TYPE_CHECKING:
    import pandas as pd

    from usn.hooks.mlflow_runs import StudyRun

TRACKED = "mlflow"
TRAINED = ("policies", "curves")
PAPER_FIGURES = ("returns_pdf", "returns_svg")


class TrackingHooks:
    """A parent run for the study and a child for each policy, all logged from this process."""

    def __init__(self) -> None:
        self._run: StudyRun | None = None
        self._saved: set[str] = set()

    @hook_impl
    def before_pipeline_run(self, run_params: dict[str, Any], catalog: DataCatalog) -> None:
        from usn.hooks.mlflow_runs import StudyRun

        loader = active_loader()
        self._close("KILLED")  # A notebook's earlier run may have been interrupted.
        self._catalog, self._process = catalog, os.getpid()
        self._saved.clear()
        self._run = StudyRun(loader.study_name, loader.parameters, Path(run_params["project_path"]))
        # Kedro calls no hook on Ctrl-C.
        atexit.register(self._close, "KILLED")

    @hook_impl
    def after_dataset_saved(self, dataset_name: str) -> None:
        stack, _, kind = dataset_name.rpartition(SEPARATOR)
        self._saved.add(dataset_name)
        # With `--async`, a node's outputs are saved in any order.
        is_whole = kind in TRAINED and self._saved >= {named(stack, each) for each in TRAINED}
        if is_whole and self._run and self._process == os.getpid():
            with _tolerating_outages():
                self._log_training(self._run, stack)

    @hook_impl
    def after_pipeline_run(self, pipeline: Pipeline) -> None:
        assert self._run is not None
        with _tolerating_outages():
            self._catch_up(self._run, pipeline.all_outputs())
        self._close("FINISHED")

    @hook_impl
    def on_pipeline_error(self) -> None:
        self._close("FAILED")

    def _catch_up(self, run: "StudyRun", outputs: set[str]) -> None:
        study = active_loader().parameters.study
        stacks = [named(part.name, method) for part in study.parts for method in part.methods]
        trained = [stack for stack in stacks if self._is_trained(stack)]
        results = self._catalog["results"].load() if "results" in outputs else None
        children = set()
        with progress_bar("Logging to MLflow", len(trained)) as advance:
            for stack in trained:
                with _skipping_damage():
                    note = self._log_training(run, stack)
                    children |= set(note["children"])
                    if results is not None:
                        self._log_scores(run, stack, note, results)
                advance()
        with run.lock:
            run.keep_only(children)
        if "summary" in outputs:
            from usn.analysis.tables import summary_as_markdown

            summary = self._catalog["summary"]
            assert isinstance(summary, AtomicDataset)
            table = summary_as_markdown(summary.load()).encode()
            run.attach("summary", "returns.md", table, str(summary.current_version()))
        for name in outputs:
            # A name with no task in it is one of the study's reports.
            if SEPARATOR not in name and isinstance(dataset := self._catalog[name], AtomicDataset):
                # The catalog may give the report's own figure the same file name.
                prefix = "paper_" if name in PAPER_FIGURES else ""
                version = str(dataset.current_version())
                run.attach(name, prefix + dataset.file_name, dataset.read(), version)

    def _close(self, status: str) -> None:
        atexit.unregister(self._close)
        if self._run is not None:
            with _tolerating_outages():
                self._run.close(status)
            if refused := self._run.refused_uploads:
                console.print(
                    f"MLflow did not take {', '.join(sorted(refused))}; the next run tries again. "
                    f"{next(iter(refused.values()))}",
                    style="yellow",
                )
            self._run = None

    def _dataset(self, stack: str, kind: str) -> AtomicDataset:
        dataset = self._catalog[named(stack, kind)]
        assert isinstance(dataset, AtomicDataset)
        return dataset

    def _is_trained(self, stack: str) -> bool:
        version = self._dataset(stack, "curves").current_version()
        return version is not None and self._dataset(stack, "policies").at(version).exists()

    def _log_training(self, run: "StudyRun", stack: str) -> dict[str, Any]:
        """Log the stack unless its note says that this was done. Returns the note."""
        curves = self._dataset(stack, "curves")
        version = str(curves.current_version())
        policies = self._dataset(stack, "policies").at(version)
        with run.lock:
            note = curves.read_note(TRACKED) or {}
            if note.get("parent") != run.id:
                versions = {named(stack, "policies"): version} | self._lineage(policies)
                children = run.log_policies(
                    stack, json.loads(policies.read()), curves.load(), versions
                )
                note = {"parent": run.id, "children": children}
                curves.write_note(TRACKED, note, version)
        return note

    def _log_scores(
        self, run: "StudyRun", stack: str, note: dict[str, Any], results: "pd.DataFrame"
    ) -> None:
        scores, curves = self._dataset(stack, "scores"), self._dataset(stack, "curves")
        references = self._dataset(stack.partition(SEPARATOR)[0], "references")
        versions = {
            "scores": str(scores.current_version()),
            "references": str(references.current_version()),
        }
        if note.get("scored") != versions:
            own = scores.load()[["task", "method", "noise", "rate", "seed"]].merge(results, "left")
            run.log_scores(note["children"], own, versions)
            curves.write_note(TRACKED, note | {"scored": versions}, str(curves.current_version()))

    def _lineage(self, dataset: AtomicDataset) -> dict[str, str]:
        """The version of every dataset upstream of this one."""
        inputs = (dataset.read_note(NOTE) or {}).get("inputs", {})
        lineage = dict(inputs)
        for name, version in inputs.items():
            if isinstance(upstream := self._catalog.get(name), AtomicDataset):
                lineage |= self._lineage(upstream.at(version))
        return lineage


@contextmanager
def _tolerating_outages() -> Iterator[None]:
    """The catalog holds every result, so a tracking server that goes away must not stop a study."""
    from mlflow import MlflowException

    try:
        yield
    except MlflowException as error:
        console.print(f"MLflow failed; the next run logs what it missed. {error}", style="yellow")


@contextmanager
def _skipping_damage() -> Iterator[None]:
    """A partial run must not fail on a stack that it did not need."""
    try:
        yield
    except DamagedFileError as error:
        console.print(f"Not logged to MLflow: {error}", style="yellow")
