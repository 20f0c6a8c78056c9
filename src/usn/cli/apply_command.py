"""`usn apply`: the audited source, in its own layout, repaired."""

from pathlib import Path

import click

from usn.cli.options import force_option, json_option, print_result


@click.command("apply")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path, file_okay=False))
@click.option(
    "--out",
    required=True,
    metavar="PATH",
    type=click.Path(path_type=Path),
    help="The copy: a file if the source is one file, and otherwise a folder.",
)
@click.option(
    "--decisions",
    metavar="FILE",
    type=click.Path(path_type=Path, dir_okay=False),
    help="A table of id and decision (accept or reject) for faults, or of episode, step and "
    "action for single rows, or of both.",
)
@click.option(
    "--drop-episodes",
    metavar="IDS",
    multiple=True,
    help="Episodes to leave out, by the source's own ids, such as 1001,1008. @3 is the audit's "
    "episode 3. Repeatable.",
)
@click.option(
    "--trim-idle",
    is_flag=True,
    help="Leave out the idle steps that the audit found at the starts and ends of episodes.",
)
@click.option(
    "--source",
    metavar="PATH",
    multiple=True,
    type=click.Path(path_type=Path),
    help="Where the source is now, if it has moved. Repeatable.",
)
@force_option
@json_option
def apply_command(
    folder: Path,
    out: Path,
    decisions: Path | None,
    drop_episodes: tuple[str, ...],
    trim_idle: bool,
    source: tuple[Path, ...],
    force: bool,
    as_json: bool,
) -> None:
    """Write a repaired copy of an audited source, in its own layout.

    DIR is the folder that `usn audit` wrote. The actions change, with any statistics of them,
    and PATH.changes.csv lists each change. The source is never touched.
    """
    from usn.api.applying import apply_audit
    from usn.formats.source import count

    ids = [name.strip() for names in drop_episodes for name in names.split(",") if name.strip()]
    applied = apply_audit(
        folder,
        out,
        decisions=decisions,
        drop_episodes=ids,
        trim_idle=trim_idle,
        source=source,
        force=force,
    )
    summary = applied.summary()
    kinds = ", ".join(f"{n:,} {kind}" for kind, n in summary["changed_by_kind"].items())
    done = f"Changed {summary['changed']:,} of {count(applied.steps, 'action')}"
    done += f" ({kinds})" * bool(kinds)
    if n_trimmed := summary["trimmed_steps"]:
        done += f", trimmed {count(n_trimmed, 'idle step')}"
    if n_dropped := summary["dropped_episodes"]:
        done += f", and dropped {count(n_dropped, 'episode')}"
    first, *more = applied.sources
    original = first.name + f" and {len(more)} more" * bool(more)
    wrote = f"Wrote {out}, a copy of {original}. The changes are listed in {applied.record}."
    print_result(as_json, summary, "\n".join([*applied.notes, f"{done}.", wrote]))
