"""`usn apply`: the audited source, in its own layout, repaired."""

from pathlib import Path
from typing import Any

import click

from usn.cli.import_options import format_option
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
    multiple=True,
    type=click.Path(path_type=Path, dir_okay=False),
    help="A table of faults to accept or reject, actions to set and episodes to drop. Repeatable. "
    "By default, those that lie in DIR.",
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
@format_option
@click.option(
    "--keep-stale",
    metavar="NAME",
    multiple=True,
    help="A file or field that usn cannot keep right, to be left as it is. It may have wildcards. "
    "Repeatable.",
)
@click.option(
    "--link-videos",
    is_flag=True,
    help="Share unchanged videos with the source, as hard links. A program that then changes one "
    "in place changes both.",
)
@force_option
@json_option
def apply_command(
    folder: Path, out: Path, drop_episodes: tuple[str, ...], as_json: bool, **options: Any
) -> None:
    """Write a repaired copy of an audited source, in its own layout.

    DIR is the folder that `usn audit` wrote. The actions change, with whatever repeats or sums
    them up, and PATH.changes.csv lists each change. The source is never touched.
    """
    from usn.formats.source import count
    from usn.repair.applying import apply_audit

    ids = [name.strip() for names in drop_episodes for name in names.split(",") if name.strip()]
    applied = apply_audit(folder, out, drop_episodes=ids, **options)
    summary = applied.summary()
    kinds = ", ".join(f"{n:,} {kind}" for kind, n in summary["changed_by_kind"].items())
    done = f"Changed {summary['changed']:,} of {count(applied.steps, 'action')}"
    done += f" ({kinds})" * bool(kinds)
    if n_states := summary["changed_states"]:
        done += f" and {count(n_states, 'state')}"
    if n_videos := summary["moved_videos"]:
        done += f", moved {count(n_videos, 'video')}"
    if n_trimmed := summary["trimmed_steps"]:
        done += f", trimmed {count(n_trimmed, 'step' if n_videos else 'idle step')}"
    if n_dropped := summary["dropped_episodes"]:
        done += f", and dropped {count(n_dropped, 'episode')}"
    first, *more = applied.sources
    original = first.name + f" and {len(more)} more" * bool(more)
    wrote = f"Wrote {out}, a copy of {original}. The changes are listed in {applied.record}."
    print_result(as_json, summary, "\n".join([f"{done}.", *applied.notes, wrote]))
