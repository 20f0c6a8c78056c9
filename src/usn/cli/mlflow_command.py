"""`usn mlflow`: MLflow's UI, opened on a study's table of methods and returns."""

import os
import socket
import subprocess
import sys
import time

import click

from usn.errors import UsnError
from usn.project.folder import require_project

HOST = "127.0.0.1"


@click.command("mlflow")
@click.option("--env", "study", default="default", help="The study to open on.")
@click.option("--port", type=click.IntRange(1, 65535), default=5000, show_default=True)
@click.option("--browser/--no-browser", default=True, help="Open a browser on the study.")
def mlflow_command(study: str, port: int, browser: bool) -> None:
    """Serve the project's own MLflow database, until Ctrl-C."""
    database = require_project() / "data/mlflow.db"
    if not database.is_file():
        raise UsnError(f"there is no {database} yet. Run a study first.")
    if _answers(port):
        raise UsnError(f"port {port} is in use. Choose another with --port.")
    from usn.hooks.mlflow_store import database_uri, page_of_study

    uri = database_uri(database)
    address = f"http://{HOST}:{port}/{page_of_study(uri, study)}"
    flags = ["--workers", "1", "--host", HOST, "--port", str(port), "--backend-store-uri", uri]
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with subprocess.Popen(
        [sys.executable, "-m", "mlflow", "ui", *flags], env=environment
    ) as server:
        while server.poll() is None and not _answers(port):
            time.sleep(0.5)
        if server.poll() is None:
            click.echo(f"The {study} study: {address}")
            if browser:
                click.launch(address)
    sys.exit(server.returncode)


def _answers(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
