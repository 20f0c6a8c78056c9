"""The table of runs that the benchmarks on robots share."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import wraps
from itertools import product
from pathlib import Path
from typing import Any

import click
import pandas as pd

from usn.runtime.versions import current_commit

RESULTS = Path(__file__).parents[1] / "docs/results/robots.csv"
KEYS = ["data", "fault", "tool", "seed", "held_back"]


@dataclass
class Runs:
    """Each run is added to the file as it ends, and those that are there already are skipped."""

    out: Path
    seeds: range
    held_back: bool

    def to_do(self, data: str, faults: Iterable[str], tool: str) -> Iterator[tuple[str, int]]:
        done = set(self._table()[KEYS].itertuples(index=False))
        for fault, seed in product(faults, self.seeds):
            if (run := (data, fault, tool, seed, self.held_back)) not in done:
                click.echo(run, err=True)
                yield fault, seed

    def add(self, data: str, fault: str, tool: str, seed: int, **measures: Any) -> None:
        row = dict(zip(KEYS, (data, fault, tool, seed, self.held_back), strict=True))
        rows = [*self._table().to_dict("records"), row | measures | {"commit": current_commit()}]
        pd.DataFrame(rows).to_csv(self.out, index=False, float_format="%.5g")

    def _table(self) -> pd.DataFrame:
        if not self.out.exists():
            return pd.DataFrame(columns=KEYS)
        return pd.read_csv(self.out, dtype={"commit": str})


def with_run_options(command: Callable[..., None]) -> Callable[..., None]:
    @click.option("--seeds", default=5, show_default=True)
    @click.option("--first-seed", default=0, show_default=True)
    @click.option("--held-back", is_flag=True, help="The audit was not developed on these sources.")
    @click.option("--out", type=click.Path(path_type=Path), default=RESULTS)
    @wraps(command)
    def with_runs(seeds: int, first_seed: int, held_back: bool, out: Path, **others: Any) -> None:
        command(runs=Runs(out, range(first_seed, first_seed + seeds), held_back), **others)

    return with_runs


def named_paths(sources: Iterable[str]) -> Iterator[tuple[str, Path]]:
    """From NAME=SOURCE."""
    for name, _, path in (source.rpartition("=") for source in sources):
        yield name or Path(path).stem, Path(path)
