"""Which file an import may replace. A wildcard makes the last input look like the output."""

import json
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from usn.data.origin import ORIGIN_KEY
from usn.data.parquet import METADATA_KEY, is_demonstration_file
from usn.errors import UsnError
from usn.formats.lerobot.layout import PROVENANCE_KEY
from usn.formats.source import natural_key
from usn.runtime.outputs import check_outside, check_replaceable


def check_output(out: Path, sources: Sequence[Path], force: bool) -> None:
    check_outside(out, sources)
    for source in sources:
        if source.exists() and out.exists() and out.samefile(source):
            raise UsnError(f"{out} is the source, which would be overwritten. Choose another name.")
    is_alike = any(out.suffix == source.suffix for source in sources)
    # Not even --force turns the last of several CSV files into Parquet.
    force = force and (out.suffix == ".parquet" or not is_alike)
    try:
        check_replaceable(out, lambda path: _is_earlier_output(path, sources), force)
    except UsnError as error:
        if not is_alike:
            raise
        named = [shlex.quote(str(path)) for path in (*sources, out)]
        named[1:-1] = named[1:-1] if len(named) < 5 else ["..."]
        raise UsnError(
            f"{out} comes last, so it would be overwritten. To import them all, name a new output "
            f"after them: usn import {' '.join(named)} all.parquet"
            + ". To replace it, give --force."
            * (out.suffix == ".parquet")
        ) from error


def _is_earlier_output(out: Path, sources: Sequence[Path]) -> bool:
    made = _provenance(out)
    is_import = made.keys() - {ORIGIN_KEY, PROVENANCE_KEY} == {"source", "notes"}
    if not (own := [source for source in sources if is_demonstration_file(source)]):
        return is_import
    # Beside other demonstration files, it has to have been made from them.
    if len(sources) > 1:
        first = min(sources, key=natural_key).name
        return is_import and made["source"].startswith(f"{first} and ")
    is_next_in_series = re.sub(r"\d+", "", out.name) == re.sub(r"\d+", "", own[0].name)
    steps = [pq.read_table(path, columns=["episode", "action"]) for path in (out, *own)]
    return not is_next_in_series and made == _provenance(own[0]) and steps[0].equals(steps[1])


def _provenance(path: Path) -> dict[str, Any]:
    return json.loads(pq.read_schema(path).metadata[METADATA_KEY])["provenance"]
