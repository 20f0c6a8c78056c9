"""Which MLflow store a study logs to, and which experiment and runs there are this project's."""

import logging
import os
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Self
from uuid import uuid4

from mlflow import MlflowClient
from mlflow.utils.uri import is_databricks_uri
from sqlalchemy import URL, make_url

from usn.config.study import StorageSettings
from usn.datasets.storage import without_password
from usn.errors import UsnError
from usn.hooks.mlflow_database import (
    ARTIFACTS,
    OWNER,
    artifact_location,
    is_damaged,
    point_artifacts_at,
    set_aside,
)
from usn.runtime.files import atomic_write
from usn.runtime.progress import console

DATABASES = ("sqlite", "postgresql", "mysql", "mssql")
# Makes the UI open on training runs, not on traces of language models.
KIND = {"mlflow.experimentKind": "custom_model_development"}
TOKEN_FILE = ".mlflow-project"


@dataclass(frozen=True)
class Store:
    """`owner` tags this project's runs. A database in the project's own folder needs none."""

    client: MlflowClient
    experiment: str
    owner: dict[str, str]

    @classmethod
    def open(cls, study: str, storage: StorageSettings, project: Path) -> Self:
        logging.getLogger("mlflow").setLevel(logging.WARNING)
        # By default a server that is down is retried for minutes.
        os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
        default = project / "data/mlflow.db"
        uri = storage.tracking_uri or os.environ.get("MLFLOW_TRACKING_URI") or database_uri(default)
        database = Path(make_url(uri).database or "") if uri.startswith("sqlite") else None
        is_private = database is not None and (
            database == default or database.resolve().is_relative_to(project.resolve())
        )
        if database and database.is_file():
            _prepare(database, project, is_private)
        owner = {} if is_private else {OWNER: _identity(storage.root, project)}
        client = MlflowClient(uri)
        return cls(client, _experiment(client, uri, study, project, owner), owner)


def database_uri(database: Path) -> str:
    return URL.create("sqlite", database=str(database)).render_as_string()


def page_of_study(uri: str, study: str) -> str:
    """Where the UI shows the table of methods and returns, in the study's parent run."""
    client = MlflowClient(uri)
    known = {
        own.name.removeprefix("usn "): own.experiment_id for own in client.search_experiments()
    }
    known.pop("Default", None)
    parents = client.search_runs([known[study]], "tags.role = 'study'") if study in known else []
    if not parents:
        raise UsnError(f"the {study} study has not been run. --env takes: {', '.join(known)}.")
    run = f"#/experiments/{known[study]}/runs/{parents[0].info.run_id}"
    return f"{run}/artifacts/returns.md?workflowType=machine_learning"


def _prepare(database: Path, project: Path, is_private: bool) -> None:
    if not is_damaged(database):
        if is_private:
            point_artifacts_at(project, database)
    elif is_private:
        console.print(
            f"{database} is damaged. It is kept as {set_aside(database).name}, and each study "
            "logs its latest results to a new database when it is next run.",
            style="yellow",
        )
    else:
        raise UsnError(f"{database} is damaged. Restore it, or rename it to start a new one.")


def _identity(root: str, project: Path) -> str:
    """A project is its stored outputs, so a copy in another folder is another project."""
    if "://" in root and not root.startswith("file://"):
        place = without_password(root).rstrip("/").encode()
    else:
        # The token tells apart projects that have the same path on different machines.
        token = (project / root.removeprefix("file://") / TOKEN_FILE).resolve()
        if not token.exists():
            with atomic_write(token) as file:
                file.write(uuid4().hex.encode())
        place = bytes(token) + token.read_bytes()
    return sha256(place).hexdigest()[:12]


def _experiment(
    client: MlflowClient, uri: str, study: str, project: Path, owner: dict[str, str]
) -> str:
    # Databricks keeps experiments among its workspace's files.
    name = f"/Shared/usn {study}" if is_databricks_uri(uri) else f"usn {study}"
    # A server stores artifacts itself. With a bare database they go into the project.
    artifacts = artifact_location(project, study) if uri.startswith(DATABASES) else None
    found = client.get_experiment_by_name(name)
    if found and artifacts and _is_in_another_project(found.artifact_location, artifacts):
        name += f" ({sha256(artifacts.encode()).hexdigest()[:8]})"
        found = client.get_experiment_by_name(name)
    if found is None:
        return client.create_experiment(name, artifacts, KIND | (owner if artifacts else {}))
    if found.lifecycle_stage == "deleted":
        client.restore_experiment(found.experiment_id)
    return found.experiment_id


def _is_in_another_project(location: str, own: str) -> bool:
    return location != own and location.startswith("file:") and f"/{ARTIFACTS}/" in location
