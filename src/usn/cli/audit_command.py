"""`usn audit`: find the wrong labels in a demonstration file, and repair them."""

import json
from pathlib import Path

import click

from usn.cli.options import force_option, json_option, seed_option
from usn.errors import UsnError


@click.command("audit")
@click.argument("demos", type=click.Path(path_type=Path, dir_okay=False))
@click.option(
    "--out",
    required=True,
    metavar="DIR",
    type=click.Path(path_type=Path, file_okay=False),
    help="The folder for the results.",
)
@click.option(
    "--trusted",
    metavar="FILE",
    type=click.Path(path_type=Path, dir_okay=False),
    help="A table of episode, step and true action, such as a filled-in to_check.csv.",
)
@click.option("--probe", metavar="ENV", help="A Gymnasium task in which to try the actions.")
@click.option(
    "--probe-steps",
    metavar="N",
    type=click.IntRange(min=1),
    help="The simulator steps that --probe may take.  [default: 10000]",
)
@click.option(
    "--assume-uniform-rate",
    is_flag=True,
    help="For when most labels may be wrong and there is neither --trusted nor --probe: assume "
    "that a label is right equally often in every state and for every action.",
)
@seed_option
@force_option
@json_option
def audit_command(
    demos: Path,
    out: Path,
    trusted: Path | None,
    probe: str | None,
    probe_steps: int | None,
    assume_uniform_rate: bool,
    seed: int,
    force: bool,
    as_json: bool,
) -> None:
    """Find the wrong labels in a demonstration file, and repair them.

    Writes report.html, audit.parquet (a verdict on each row), relabelled.parquet (the repaired
    demonstrations) and to_check.csv (rows worth checking by hand, for --trusted).
    """
    if probe_steps is not None and probe is None:
        raise UsnError("--probe-steps needs --probe, to name the environment.")

    from usn.api.environments import choose_environment
    from usn.audit import audit_labels, read_trusted
    from usn.audit.folder import (
        CHECKLIST,
        RELABELLED,
        REPORT,
        TABLE,
        check_audit_folder,
        write_audit,
    )
    from usn.demonstrations import read_demonstrations

    check_audit_folder(out, force, inputs=[demos, trusted])
    demonstrations = read_demonstrations(demos)
    environment = choose_environment(probe, demonstrations.environment) if probe else None
    audit = audit_labels(
        demonstrations,
        trusted=None if trusted is None else read_trusted(trusted),
        probe=environment,
        probe_steps=probe_steps or 10_000,
        assume_uniform_rate=assume_uniform_rate,
        seed=seed,
    )
    try:
        keeps_checklist = write_audit(audit, out)
    except OSError as error:
        raise UsnError(
            f"cannot write to {out}: {error.strerror}. Choose another folder."
        ) from error

    summary = audit.summary()
    if as_json:
        click.echo(json.dumps(summary | {"output": str(out)}))
        return
    for finding in audit.findings:
        click.echo(finding)
    if summary["estimated_noise_rate"] is not None:
        click.echo(
            f"Flagged {summary['flagged']:,} of {summary['steps']:,} labels. Estimated noise rate: "
            f"{audit.estimated_noise_rate:.1%}. Extra information: {audit.extra_information}."
        )
    checklist = f"Kept your {CHECKLIST}." if keeps_checklist else f"Rows to check: {CHECKLIST}."
    click.echo(f"Wrote {out / REPORT}, and beside it {TABLE} and {RELABELLED}. {checklist}")
