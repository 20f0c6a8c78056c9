"""End a run with its table, and where its outputs are."""

import os
from pathlib import Path
from typing import Any

from kedro.framework.hooks import hook_impl
from kedro.io import DataCatalog
from kedro.pipeline import Pipeline
from rich import box
from rich.console import Console
from rich.measure import Measurement
from rich.table import Table

from usn.config.names import SEPARATOR
from usn.datasets.atomic import AtomicDataset

MAX_LISTED_OUTPUTS = 20


class ClosingHooks:
    @hook_impl
    def after_pipeline_run(self, pipeline: Pipeline, catalog: DataCatalog) -> None:
        console = Console(markup=False, highlight=False, soft_wrap=True)
        outputs = sorted(pipeline.all_outputs())
        if "summary" in outputs:
            _print_tables(console, catalog)
        stored = [name for name in outputs if hasattr(catalog.get(name), "_filepath")]
        if listed := [name for name in stored if SEPARATOR not in name] or stored:
            console.print("Outputs", style="bold")
        for name in listed[:MAX_LISTED_OUTPUTS]:
            console.print(f"  {name}: {_location(catalog[name])}")
        if len(listed) > MAX_LISTED_OUTPUTS:
            console.print(f"  and {len(listed) - MAX_LISTED_OUTPUTS} more beside them")


def _location(dataset: Any) -> str:
    """Kedro's file datasets keep their path under a private name."""
    path = dataset.location if isinstance(dataset, AtomicDataset) else str(dataset._filepath)
    return path.removeprefix(f"{Path.cwd()}{os.sep}")


def _print_tables(console: Console, catalog: DataCatalog) -> None:
    from usn.analysis.report import list_cautions
    from usn.analysis.tables import describe_intervals, headline_tables

    summary = catalog["summary"].load()
    panels = (panel for _, panel in summary.groupby(["task", "noise"], sort=False))
    for heading, frame in (item for panel in panels for item in headline_tables(panel).items()):
        table = Table(*frame.columns, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
        for row in frame.itertuples(index=False):
            table.add_row(*row)
        console.print(f"\n{heading}", style="bold")
        if not console.is_terminal:
            # A log has no width, and wrapped cells are hard to read.
            console.width = Measurement.get(
                console, console.options.update_width(999), table
            ).maximum
        console.print(table)
    console.print(f"\n{describe_intervals(summary)}")
    for caution in list_cautions(catalog["results"].load()):
        console.print(caution, style="yellow")
    console.print()
