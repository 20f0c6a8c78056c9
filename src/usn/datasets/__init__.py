"""Kedro datasets: versioned outputs that save atomically, and the files that users bring."""

from usn.datasets.outputs import (
    DemonstrationsDataset,
    FigureDataset,
    MethodDataset,
    PageDataset,
    PoliciesDataset,
    TableDataset,
)
from usn.datasets.sources import RecordingsFileDataset, SuppliedExpertDataset

__all__ = [
    "DemonstrationsDataset",
    "FigureDataset",
    "MethodDataset",
    "PageDataset",
    "PoliciesDataset",
    "RecordingsFileDataset",
    "SuppliedExpertDataset",
    "TableDataset",
]
