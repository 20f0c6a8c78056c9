import errno
import os

import pandas as pd
import pytest
from kedro.io import DatasetError

from usn.datasets import TableDataset

OLD, NEW = pd.DataFrame({"task": ["None"], "x": [0.1 + 0.2]}), pd.DataFrame({"x": [2.0]})


@pytest.mark.parametrize("root", ["{folder}", "memory://{folder}"])
def test_a_pinned_reader_never_meets_a_later_version(tmp_path, root):
    dataset = TableDataset(filepath=root.format(folder=tmp_path) + "/table.csv")
    dataset.at("1").save(OLD)
    reader = dataset.at(dataset.current_version())
    dataset.at("2").save(NEW)
    assert reader.load().equals(OLD) and dataset.at(None).load().equals(NEW)


def test_a_save_onto_a_full_disk_leaves_the_earlier_version_as_the_latest(tmp_path, monkeypatch):
    def no_space(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    dataset = TableDataset(filepath=str(tmp_path / "table.csv"))
    dataset.at("1").save(OLD)
    monkeypatch.setattr(os, "fsync", no_space)
    with pytest.raises(DatasetError, match="No space left"):
        dataset.at("2").save(NEW)
    assert dataset.load().equals(OLD) and not list(tmp_path.glob("**/*.partial"))
