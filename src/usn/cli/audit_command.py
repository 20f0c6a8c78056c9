"""`usn audit`: find the wrong labels in recordings, and repair them."""

import json
from pathlib import Path
from typing import Any

import click

from usn.cli.import_options import import_options
from usn.cli.options import (
    force_option,
    json_option,
    notes_to_check,
    scheduler_option,
    seed_option,
    workers_option,
)
from usn.errors import UsnError


@click.command("audit")
@click.argument(
    "sources", metavar="SOURCE...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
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
    multiple=True,
    type=click.Path(path_type=Path, dir_okay=False),
    help="A table of source_episode, step and true action, such as a filled-in to_check.csv or the "
    "page's export. Repeatable.",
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
@click.option(
    "--shift",
    metavar="N",
    default=0,
    help="The logger wrote every label N rows late (early if negative): move the column back.",
)
@click.option(
    "--latency",
    metavar="N",
    default=0,
    help="An action shows N rows after it is taken: judge it there, and leave it in its row.",
)
@click.option(
    "--false-alarm-rate",
    metavar="P",
    default=0.01,
    show_default=True,
    help="The share of sound episodes that may have a wrong action reported.",
)
@click.option(
    "--detector",
    "detectors",
    metavar="PATH",
    multiple=True,
    help="The import path of a Detector of your own. Repeatable.",
)
@click.option("--no-cameras", is_flag=True, help="Decode no video.")
@workers_option
@scheduler_option
@import_options
@seed_option
@force_option
@json_option
def audit_command(
    sources: tuple[Path, ...],
    out: Path,
    trusted: tuple[Path, ...],
    probe: str | None,
    probe_steps: int | None,
    assume_uniform_rate: bool,
    shift: int,
    latency: int,
    false_alarm_rate: float,
    detectors: tuple[str, ...],
    no_cameras: bool,
    workers: int | None,
    scheduler: str | None,
    import_options: dict[str, Any],
    seed: int,
    force: bool,
    as_json: bool,
) -> None:
    """Find the wrong labels in recordings, and repair them.

    A SOURCE is a demonstration file, or anything that `usn import` reads, with the same options.
    The states and any videos are checked too. Workers share out the decoding.

    Writes report.html (a page on which to see each fault and decide), faults.csv, episodes.csv,
    audit.parquet (a verdict on each row), relabelled.parquet (the repaired demonstrations) and
    to_check.csv (rows worth checking by hand, for --trusted). `usn apply DIR` then writes a
    repaired copy of the source, in its own layout.

    A blank action is a step with no label, which is inferred where its transition tells. Several
    annotators' labels are weighed into one, and annotators.csv has each one's accuracy.
    """
    if probe_steps is not None and probe is None:
        raise UsnError("--probe-steps needs --probe, to name the environment.")

    from usn.api.environments import choose_environment, use_nearby_code
    from usn.audit import audit_labels, read_trusted
    from usn.demonstrations.importing import read_or_import
    from usn.repair.audit_folder import CHECKLIST, FAULTS, RELABELLED, REPORT
    from usn.repair.earlier_audits import check_folder

    if detectors:
        use_nearby_code()
    check_folder(out, force, [*sources, *trusted])
    imported = read_or_import(sources, fill_missing=True, **import_options)
    demonstrations = imported.demonstrations
    environment = choose_environment(probe, demonstrations.environment) if probe else None
    audit = audit_labels(
        demonstrations,
        trusted=read_trusted(*trusted) if trusted else None,
        probe=environment,
        probe_steps=probe_steps or 10_000,
        assume_uniform_rate=assume_uniform_rate,
        shift=shift,
        latency=latency,
        false_alarm_rate=false_alarm_rate,
        detectors=detectors,
        cameras=not no_cameras,
        workers=workers,
        scheduler=scheduler,
        seed=seed,
    )
    about_folder = audit.save(out, force=force)

    if as_json:
        notes = [*imported.notes, *about_folder]
        click.echo(json.dumps(audit.summary() | {"notes": notes, "output": str(out)}))
        return
    wrote = f"Wrote {out / REPORT}, and beside it {FAULTS} and {RELABELLED}."
    wrote += f" Rows to check: {CHECKLIST}." * bool(len(audit.proposed_rows))
    # Wrong metadata is among the faults.
    notes = [n for n in imported.notes if not any(c in n for c in demonstrations.contradictions)]
    click.echo("\n".join([*audit.describe(), *notes_to_check(notes), *about_folder, wrote]))
