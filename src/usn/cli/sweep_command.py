"""`usn sweep`: `kedro run` with a runner that skips, resumes and distributes."""

import signal
from contextlib import nullcontext, redirect_stdout
from io import StringIO
from typing import Any

import click

from usn.cli.options import scheduler_option, workers_option
from usn.errors import UsnError, describe_unknown
from usn.project.folder import find_project, require_project, use_project_logging

# They choose or steer Kedro's own runners.
REPLACED_FLAGS = ("runner", "is_async", "runner_params", "only_missing_outputs")
NODE_FILTERS = ("tags", "node_names", "from_nodes", "to_nodes", "from_inputs", "to_outputs")


class WithKedroRunFlags(click.Command):
    """Borrows the flags of `kedro run`, but only when this command is used."""

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        use_project_logging()
        # Outside a project there are no log settings, and Kedro would announce its own.
        with nullcontext() if find_project() else redirect_stdout(StringIO()):
            from kedro.framework.cli.project import run

        borrowed = [flag for flag in run.params if flag.name not in REPLACED_FLAGS]
        return [*super().get_params(ctx), *borrowed]


@click.command("sweep", cls=WithKedroRunFlags)
@workers_option
@scheduler_option
@click.option("--dry-run", is_flag=True, help="List what would run, and why.")
@click.option("--force", is_flag=True, help="Run every node, up to date or not.")
def sweep_command(
    workers: int | None, scheduler: str | None, dry_run: bool, force: bool, **flags: Any
) -> None:
    """Run only the parts of a study that have changed."""
    from kedro.framework.project import pipelines, settings
    from kedro.framework.session import KedroSession
    from kedro.framework.startup import bootstrap_project
    from kedro.pipeline import Pipeline

    from usn.cli.kedro_run import with_full_names
    from usn.hooks import TrackingHooks
    from usn.sweep.runner import SweepRunner

    if workers and scheduler:
        raise UsnError("give --workers or --scheduler, not both.")
    project = require_project()
    bootstrap_project(project)
    # A batch system's SIGTERM then closes the MLflow run, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    flags = with_full_names(flags)
    names = flags["pipelines"] or [flags["pipeline"] or "__default__"]
    filters = {name: flags[name] for name in NODE_FILTERS}
    with KedroSession.create(
        project, env=flags["env"], conf_source=flags["conf_source"], runtime_params=flags["params"]
    ) as session:
        assert isinstance(session, KedroSession)
        context = session.load_context()
        for name in set(names) - set(pipelines):
            raise UsnError(describe_unknown("pipeline", name, pipelines))
        chosen = sum((pipelines[name] for name in names), Pipeline([])).filter(
            **filters, node_namespaces=flags["namespaces"]
        )
        pinned = flags["load_versions"]
        for name in chosen.all_outputs().intersection(pinned):
            raise UsnError(
                f"this sweep makes {name}. To start from a version, add --from-inputs {name}."
            )
        if dry_run:
            _print_plan(chosen, context._get_catalog(load_versions=pinned), pinned, force)
            return
        trackers = [hook for hook in settings.HOOKS if isinstance(hook, TrackingHooks)]

        def track(name: str) -> None:
            for tracker in trackers:
                tracker.after_dataset_saved(name)

        session.run(
            pipeline_names=names,
            runner=SweepRunner(workers, scheduler, force, on_saved=track),
            namespaces=flags["namespaces"],
            load_versions=pinned,
            **filters,
        )


def _print_plan(pipeline: Any, catalog: Any, pinned: dict[str, str], force: bool) -> None:
    from usn.hooks.preflight import check_run
    from usn.sweep.ledger import plan

    check_run(pipeline, catalog, pinned)
    reasons = plan(pipeline, catalog, force)
    for name, reason in reasons.items():
        click.echo(f"{name}: {reason}")
    click.echo(f"{len(reasons)} of {len(pipeline.nodes)} nodes would run.")
