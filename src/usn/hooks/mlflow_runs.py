"""A study's runs in MLflow."""

import sqlite3
import tempfile
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Any

import pandas as pd
import yaml
from filelock import FileLock
from kedro.io.core import VERSION_FORMAT
from mlflow import MlflowException
from mlflow.entities import Metric, Param, Run, RunTag
from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID, MLFLOW_RUN_NOTE
from sqlalchemy.exc import SQLAlchemyError

from usn import __version__
from usn.errors import UsnError
from usn.hooks.mlflow_store import Store
from usn.project.schema import Parameters

CURVE_POINTS = 20
PAGE_SIZE = 1000
SCORES = (
    *("mean_return", "normalised_return", "expert_return", "cloned_return"),
    *("agreement", "rmse", "expert_state_error", "own_state_error"),
    *("success_rate", "expert_success_rate"),
)


class StudyRun:
    """The one parent run of a study, reopened each time the study runs.

    A policy that is trained again gets a new child. Children that are not in the study's latest
    table move to a second parent. Other projects' runs are never read or changed.
    """

    def __init__(self, study: str, parameters: Parameters, project: Path) -> None:
        data = project / "data"
        data.mkdir(exist_ok=True)
        self._study = study
        self.refused_uploads: dict[str, Exception] = {}
        # Two sweeps in one folder must not both create the database, or the same run.
        self.lock = FileLock(data / ".mlflow.lock")
        try:
            with self.lock:
                store = Store.open(study, parameters.storage, project)
                self._client, self._experiment = store.client, store.experiment
                self._owner = store.owner
                self.id = self._parent("study", study)
            self._begin(parameters)
        except (MlflowException, SQLAlchemyError, sqlite3.Error, ImportError) as error:
            raise UsnError(
                f"cannot use MLflow; check storage.tracking_uri, by default {data / 'mlflow.db'}. "
                f"{error}"
            ) from error

    def _begin(self, parameters: Parameters) -> None:
        self._client.update_run(self.id, "RUNNING")
        grid = parameters.study.model_dump(
            mode="json", include={"tasks", "noise", "rates", "seeds"}
        )
        listed = grid | {"methods": parameters.study.all_methods}
        note = "\n".join(f"- **{key}**: {', '.join(map(str, v))}" for key, v in listed.items())
        self._client.set_tag(self.id, MLFLOW_RUN_NOTE, note[:5000])
        # Storage addresses may hold passwords.
        settings = parameters.model_dump(mode="json", exclude={"storage"})
        self._upload("parameters.yml", yaml.safe_dump(settings).encode())

    def close(self, status: str) -> None:
        with self.lock:
            for child in self._search("attributes.status = 'RUNNING' and tags.role = 'policy'"):
                self._client.set_terminated(child.info.run_id, "KILLED")
        self._client.set_terminated(self.id, status)

    def attach(self, dataset: str, file_name: str, content: bytes, version: str) -> None:
        if self._upload(file_name, content):
            self._client.set_tag(self.id, f"version.{dataset}", version)

    def log_policies(
        self,
        stack: str,
        description: dict[str, Any],
        curves: pd.DataFrame,
        versions: dict[str, str],
    ) -> list[str]:
        """Give each member a child run, finishing any that a stop left half made."""
        version = next(iter(versions.values()))
        begun = self._search(f"tags.stack = '{stack}' and tags.`version.policies` = '{version}'")
        begun_by_name = {run.info.run_name: run for run in begun}
        tags = {MLFLOW_PARENT_RUN_ID: self.id, "role": "policy", "stack": stack, **self._owner} | {
            f"version.{name.rpartition('__')[2]}": value for name, value in versions.items()
        }
        settings = pd.json_normalize(description["provenance"]["method"]).iloc[0].dropna().to_dict()
        children = []
        for member, (_, curve) in zip(
            description["members"], curves.groupby("member"), strict=True
        ):
            name = "{method} {task} {noise} {rate:g} seed {seed}".format(**member)
            run = begun_by_name.get(name) or self._client.create_run(
                self._experiment, None, tags, name
            )
            self._client.log_batch(
                run.info.run_id,
                metrics=_curve_metrics(curve, _milliseconds(version)),
                params=[Param(key, str(value)) for key, value in (member | settings).items()],
            )
            self._client.set_terminated(run.info.run_id)
            children.append(run.info.run_id)
        return children

    def keep_only(self, children: set[str]) -> None:
        """Make these the study's children, and move any others to a second parent."""
        digest = sha256("".join(sorted(children)).encode()).hexdigest()[:16]
        if self._client.get_run(self.id).data.tags.get("mlflow.usn.children") == digest:
            return
        archive = None
        for run in self._search("tags.role = 'policy'"):
            is_current = run.info.run_id in children
            if not is_current and archive is None:
                archive = self._parent("superseded", f"{self._study} (superseded)")
                self._client.set_terminated(archive)
            parent = self.id if is_current else archive
            if run.data.tags[MLFLOW_PARENT_RUN_ID] != parent:
                self._client.set_tag(run.info.run_id, MLFLOW_PARENT_RUN_ID, parent)
        self._client.set_tag(self.id, "mlflow.usn.children", digest)

    def log_scores(
        self, children: list[str], results: pd.DataFrame, versions: dict[str, str]
    ) -> None:
        when = _milliseconds(max(versions.values()))
        version_tags = [RunTag(f"version.{name}", version) for name, version in versions.items()]
        for child, row in zip(children, results.to_dict("records"), strict=True):
            metrics = [Metric(key, row[key], when, 0) for key in SCORES if pd.notna(row.get(key))]
            tags = [RunTag("status", row["status"]), *version_tags]
            try:
                self._client.log_batch(child, metrics=metrics, tags=tags)
            except MlflowException:
                if self._client.get_run(child).info.lifecycle_stage != "deleted":
                    raise

    def _parent(self, role: str, name: str) -> str:
        found = self._search(f"tags.role = '{role}'")
        tags = {"role": role, "usn.version": __version__, **self._owner}
        run = found[0] if found else self._client.create_run(self._experiment, None, tags, name)
        return run.info.run_id

    def _search(self, condition: str) -> list[Run]:
        condition += "".join(f" and tags.`{tag}` = '{v}'" for tag, v in self._owner.items())
        runs: list[Run] = []
        token = None
        while True:
            page = self._client.search_runs(
                [self._experiment], condition, max_results=PAGE_SIZE, page_token=token
            )
            runs += page
            if not (token := page.token):
                return runs

    def _upload(self, file_name: str, content: bytes) -> bool:
        location = self._client.get_run(self.id).info.artifact_uri
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, file_name).write_bytes(content)
            try:
                if location.startswith("file:"):
                    # The client remembers a run's folder by its id, which a copied project shares.
                    get_artifact_repository(location).log_artifact(str(Path(folder, file_name)))
                else:
                    self._client.log_artifact(self.id, str(Path(folder, file_name)))
            except Exception as error:  # Each artifact store raises its own client's errors.
                self.refused_uploads[file_name] = error
        return file_name not in self.refused_uploads


def _curve_metrics(curve: pd.DataFrame, when: int) -> list[Metric]:
    """An even sample that ends on the last point; the catalog has the whole curve."""
    stride = -(-len(curve) // CURVE_POINTS)
    points = curve.iloc[(len(curve) - 1) % stride :: stride].drop(columns="member").to_dict("list")
    updates = points.pop("update")
    return [
        Metric(term, value, when, update)
        for term, values in points.items()
        for update, value in zip(updates, values, strict=True)
    ]


def _milliseconds(version: str) -> int:
    """Metrics carry their dataset's time, so that logging one twice leaves one."""
    return int(datetime.strptime(version, VERSION_FORMAT).replace(tzinfo=UTC).timestamp() * 1000)
