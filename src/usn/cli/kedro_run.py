"""A project's `kedro run`: Kedro's own, with plain errors and the names that Kedro-Viz shows."""

import os
from pathlib import Path
from typing import Any

import click
import yaml
from kedro.framework.cli.project import run as kedros_run
from kedro.framework.project import configure_logging, pipelines, settings
from kedro.utils import find_kedro_project

from usn.cli import PlainErrors
from usn.project.folder import find_project, logging_settings, shipped_conf
from usn.project.overview import Overview
from usn.project.short_names import ShortNames

DATASET_FLAGS = ("from_inputs", "to_outputs")
NODE_FLAGS = ("node_names", "from_nodes", "to_nodes")


def _configure_logging() -> None:
    """Kedro has looked in the working directory only, and a packaged project has no folder."""
    if "KEDRO_LOGGING_CONFIG" in os.environ or Path("conf/logging.yml").is_file():
        return
    if path := logging_settings() if find_project() else shipped_conf() / "logging.yml":
        configure_logging(yaml.safe_load(path.read_bytes()))


_configure_logging()


@click.command("run", cls=PlainErrors, params=kedros_run.params, help=kedros_run.help)
def run(**flags: Any) -> Any:
    assert kedros_run.callback is not None
    try:
        return kedros_run.callback(**with_full_names(flags))
    except ValueError as error:
        # Kedro blames the filters for a pipeline that has just been created.
        names = flags["pipelines"] or [flags["pipeline"] or "__default__"]
        if "contains no nodes" not in str(error) or any(pipelines[name].nodes for name in names):
            raise
        click.echo(f"Nothing to run: add nodes to pipelines/{names[0]}/pipeline.py.")
        return {}


def with_full_names(flags: dict[str, Any]) -> dict[str, Any]:
    """Kedro-Viz offers a command to copy for each node and dataset, with the name that it shows."""
    if not any(flags[flag] for flag in DATASET_FLAGS + NODE_FLAGS):
        return flags
    project = find_kedro_project(Path.cwd()) or Path.cwd()
    loader = settings.CONFIG_LOADER_CLASS(
        flags["conf_source"] or str(project / settings.CONF_SOURCE),
        flags["env"] or os.environ.get("KEDRO_ENV"),
        flags["params"],
        **settings.CONFIG_LOADER_ARGS,
    )
    short = ShortNames(loader.parameters.study, pipelines.values())
    overview, changed = Overview(pipelines["__default__"]), dict[str, list[str]]()
    for group, names, merged in (
        (DATASET_FLAGS, short.datasets, overview.datasets),
        (NODE_FLAGS, short.nodes, overview.nodes),
    ):
        full = merged | {new: [name] for name, new in names.items()}
        for flag in group:
            changed[flag] = [own for name in flags[flag] for own in full.get(name, [name])]
    return flags | changed


cli = click.Group("usn", commands=[run])
