"""`usn export`: a saved policy as ONNX."""

from pathlib import Path

import click

from usn.cli.options import json_option, member_option, policy_argument, print_result


@click.command("export")
@policy_argument
@click.argument("out", metavar="OUT.onnx", type=click.Path(dir_okay=False, path_type=Path))
@member_option
@json_option
def export_command(folder: Path, out: Path, member: int | None, as_json: bool) -> None:
    """Write a saved policy as an ONNX model."""
    from usn.policies.export import export_onnx
    from usn.policies.saving import load_policy

    export_onnx(load_policy(folder, member), out)
    text = f"Wrote {out}: `observations` in; `actions` and `probabilities` out."
    print_result(as_json, {"out": str(out)}, text)
