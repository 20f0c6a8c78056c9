"""A file that is not as it was saved never loads, and its error names it."""

import re
import shutil
import tarfile
from pathlib import Path

import pytest
import torch

from tests.damage import drop_the_last_line, truncate, zero_the_middle
from usn import UsnError, datasets
from usn.runtime.checkpoints import Checkpoint

RELEASE = Path(__file__).parents[1] / "released/6c9d0c8.tar.xz"
KINDS = {
    "weights.safetensors": datasets.PoliciesDataset,
    "policy.json": datasets.PoliciesDataset,
    "demonstrations.parquet": datasets.DemonstrationsDataset,
    "labels.parquet": datasets.TableDataset,
    "results.csv": datasets.TableDataset,
    "returns.png": datasets.FigureDataset,
    "report.html": datasets.PageDataset,
}


def stored(root, name):
    return next(path for path in sorted(root.rglob(name)) if path.is_file())


def assert_refused(kind, file, damage):
    def load():
        return kind(filepath=str(file.parents[1])).load()

    whole = file.read_bytes()
    load()
    damage(file)
    with pytest.raises(UsnError, match=f"{re.escape(str(file.parent))}.* is damaged.*usn sweep"):
        load()
    file.write_bytes(whole)


@pytest.mark.parametrize("name", KINDS)
def test_a_truncated_or_altered_output_is_refused(finished, tmp_path, name):
    folder = stored(finished.root / "data", name).parents[1]
    file = stored(shutil.copytree(folder, tmp_path / folder.name), name)
    for damage in (truncate, zero_the_middle):
        assert_refused(KINDS[name], file, damage)


@pytest.mark.parametrize(
    ("main", "name", "damage"),
    [
        ("results.csv", "results.csv", drop_the_last_line),
        ("results.csv", "checksums.json", truncate),
        ("policy.json", "weights.safetensors", Path.unlink),
    ],
)
def test_so_is_one_that_lost_a_row_its_checksums_or_its_weights(
    finished, tmp_path, main, name, damage
):
    folder = stored(finished.root / "data", main).parents[1]
    assert_refused(KINDS[main], stored(shutil.copytree(folder, tmp_path / main), name), damage)


def test_versions_without_checksums_are_checked_as_far_as_their_formats_allow(tmp_path):
    with tarfile.open(RELEASE) as archive:
        archive.extractall(tmp_path, filter="data")
    for name, kind in KINDS.items():
        file = stored(tmp_path / "data", name)
        assert_refused(kind, file, truncate)
        if file.suffix != ".parquet":
            assert_refused(kind, file, zero_the_middle)


@pytest.mark.parametrize("damage", [truncate, zero_the_middle])
def test_a_damaged_checkpoint_is_named_and_not_resumed(tmp_path, capsys, damage):
    checkpoint = Checkpoint(str(tmp_path / "state"))
    checkpoint.save({"weights": torch.ones(5000)})
    assert checkpoint.load()["weights"].sum() == 5000
    damage(tmp_path / "state")
    assert checkpoint.load() is None
    assert f"{tmp_path / 'state'} is damaged" in capsys.readouterr().err
