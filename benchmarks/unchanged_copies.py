"""Whether a recording comes back as it was when every fault is rejected.

    python benchmarks/unchanged_copies.py SOURCE...

Each source is audited, and applied with every fault rejected. Every file is then compared by bytes.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import click
import pandas as pd

from usn import UsnError, apply_audit
from usn.audit import audit_labels
from usn.formats.files import digest_of_contents, files_under


def checksums(path: Path) -> dict[Path, str]:
    return {file.relative_to(path): digest_of_contents(file) for file in files_under(path)}


def check(source: Path, work: Path) -> dict[str, object]:
    try:
        audit = audit_labels(source)
    except UsnError as error:
        return {"refused": str(error).removeprefix(f"{source}: ")[:60]}
    audit.save(work / "audit")
    audit.faults[["id"]].assign(decision="reject").to_csv(work / "audit/decisions.csv", index=False)
    before, after = (
        checksums(source),
        checksums(apply_audit(work / "audit", work / source.name).output),
    )
    differing = {str(name) for name, _ in before.items() ^ after.items()}
    return {"faults": len(audit.faults), "files": len(before), "differing": sorted(differing)}


@click.command(help=__doc__)
@click.argument("sources", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
def main(sources: tuple[Path, ...]) -> None:
    results = {}
    for source in sources:
        with TemporaryDirectory() as work:
            results[source.name] = check(source, Path(work))
    click.echo(pd.DataFrame(results).T.fillna("").to_string())
    if any(result.get("differing") for result in results.values()):
        raise click.ClickException("A copy differs from its source.")


if __name__ == "__main__":
    main()
