"""`usn export`: a saved policy as ONNX."""

from pathlib import Path

import click

from usn.cli.options import (
    encoder_option,
    force_option,
    json_option,
    member_option,
    policy_argument,
    print_result,
)


@click.command("export")
@policy_argument
@click.argument("out", metavar="OUT.onnx", type=click.Path(dir_okay=False, path_type=Path))
@member_option
@encoder_option
@force_option
@json_option
def export_command(
    folder: Path, out: Path, member: int | None, encoder: str | None, force: bool, as_json: bool
) -> None:
    """Write a saved policy as an ONNX model."""
    from usn.api.loading import load_policy
    from usn.policies.export import is_export
    from usn.policies.saving import policy_files
    from usn.runtime.outputs import check_replaceable

    check_replaceable(out, is_export, force, inputs=policy_files(folder))
    policy = load_policy(folder, member, encoder=encoder)
    policy.export(out, force=force)
    outputs = " and ".join(f"`{name}`" for name in policy.network.head.OUTPUTS)
    text = f"Wrote {out}: `observations` in; {outputs} out."
    print_result(as_json, {"out": str(out)}, text)
