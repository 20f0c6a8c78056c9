import gzip
import json
import pickle
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import zarr

from tests.damage import zero_the_middle
from tests.formats.recording import ACTIONS, OBSERVATIONS
from usn.demonstrations import import_demonstrations, write_demonstrations
from usn.errors import UsnError
from usn.formats import limits


def test_a_needed_pickled_array_is_refused_by_name(import_arrays):
    with pytest.raises(UsnError, match=r"'obs' is an array of pickled objects.*np\.savez"):
        import_arrays(obs=OBSERVATIONS.astype(object))


def test_a_pickle_is_refused_whatever_its_name(tmp_path):
    (tmp_path / "demos.npz").write_bytes(pickle.dumps({"actions": [0, 1]}))
    with pytest.raises(UsnError, match="never unpickles"):
        import_demonstrations(tmp_path / "demos.npz")


def test_rllibs_compressed_columns_are_refused_with_its_setting(import_text):
    batch = {"obs": "BCJNGGhAAAAA", "actions": [0, 1, 1]}
    with pytest.raises(UsnError, match="output_compress_columns"):
        import_text(json.dumps(batch), "output.json")


def test_an_archive_is_refused_on_the_size_that_it_declares(tmp_path):
    np.savez(tmp_path / "demos.npz", actions=ACTIONS)
    header = {"descr": "<f4", "fortran_order": False, "shape": (5, 10**12)}
    with zipfile.ZipFile(tmp_path / "demos.npz", "a") as file, file.open("obs.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, header)
    with pytest.raises(UsnError, match=r"'obs' .* past the limit of 8 GiB"):
        import_demonstrations(tmp_path / "demos.npz")


def test_a_huge_hdf5_array_is_refused_only_if_it_is_needed(tmp_path):
    with h5py.File(tmp_path / "demos.h5", "w") as file:
        file["obs"], file["actions"] = OBSERVATIONS, ACTIONS
        file.create_dataset("video", (5, 10**12), "u1", chunks=(1, 1024))
    assert len(import_demonstrations(tmp_path / "demos.h5").demonstrations) == 5
    with pytest.raises(UsnError, match="past the limit"):
        import_demonstrations(tmp_path / "demos.h5", mapping={"observation": ["video"]})


def test_parquet_is_measured_unpacked(tmp_path, import_arrays, monkeypatch):
    zeros = np.zeros((5, 20_000))
    write_demonstrations(import_arrays(obs=zeros).demonstrations, tmp_path / "ours.parquet")
    pd.DataFrame({"obs": list(zeros), "action": ACTIONS}).to_parquet(tmp_path / "other.parquet")
    monkeypatch.setattr(limits, "MAX_ARRAY_BYTES", 100_000)
    for name in ("ours.parquet", "other.parquet"):
        assert (tmp_path / name).stat().st_size < limits.MAX_ARRAY_BYTES
        with pytest.raises(UsnError, match="past the limit"):
            import_demonstrations(tmp_path / name)


@pytest.mark.parametrize("limit", ["MAX_ROWS", "MAX_TEXT_BYTES"])
def test_text_past_a_limit_is_refused(import_text, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 10)
    with pytest.raises(UsnError, match="the limit of"):
        import_text("obs,action\n" + "1,0\n" * 20)


@pytest.mark.parametrize("name", ["demos.npz", "demos.h5", "demos.parquet"])
def test_a_file_cut_short_is_called_damaged(tmp_path, name):
    np.savez(tmp_path / "demos.npz", obs=OBSERVATIONS, actions=ACTIONS)
    pd.DataFrame({"obs": ACTIONS, "action": ACTIONS}).to_parquet(tmp_path / "demos.parquet")
    with h5py.File(tmp_path / "demos.h5", "w") as file:
        file["obs"], file["actions"] = OBSERVATIONS, ACTIONS
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:300])
    with pytest.raises(UsnError, match="is damaged"):
        import_demonstrations(tmp_path / name)


def test_a_missing_file_and_an_empty_folder_are_named(tmp_path):
    with pytest.raises(UsnError, match=r"absent\.csv does not exist"):
        import_demonstrations(tmp_path / "absent.csv")
    with pytest.raises(UsnError, match="it is a folder"):
        import_demonstrations(tmp_path)


def test_compressed_text_is_measured_unpacked(tmp_path, monkeypatch):
    (tmp_path / "demos.csv.gz").write_bytes(gzip.compress(b"obs,action\n" + b"1,0\n" * 1000))
    monkeypatch.setattr(limits, "MAX_TEXT_BYTES", 1000)
    with pytest.raises(UsnError, match="the limit of"):
        import_demonstrations(tmp_path / "demos.csv.gz")


def test_rllibs_packed_episodes_are_refused_with_its_setting(tmp_path):
    (tmp_path / "run-000001-00001").mkdir()
    pd.DataFrame({"item": [b"\x81\xa3id_\x01"]}).to_parquet(tmp_path / "run-000001-00001/0.parquet")
    with pytest.raises(UsnError, match="output_write_episodes=False"):
        import_demonstrations(tmp_path)


def test_a_parquet_table_is_checked_against_its_checksums(tmp_path):
    path, values = tmp_path / "demos.parquet", np.random.default_rng(0).normal(size=3000)
    table = pa.table({"obs": values, "action": np.arange(3000) % 2})
    pq.write_table(table, path, use_dictionary=False, write_page_checksum=True)
    zero_the_middle(path)
    with pytest.raises(UsnError, match=r"demos\.parquet is damaged"):
        import_demonstrations(path)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["1.0.0/features.json", "1.0.0/bridge-train.tfrecord-00000-of-00001"], "RLDS.*Parquet"),
        (["metadata.yaml", "run_0.db3"], "ROS bag.*resample"),
        (["notes.txt", "run.mcap"], "ROS bag"),
        (["notes.txt", "run.bag"], "ROS bag"),
    ],
)
def test_a_robots_log_that_usn_does_not_read_is_named_with_its_cure(files, message):
    for path in (paths := [Path("log", name) for name in files]):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text('{"version": "1.0.0"}')
    for source in ("log", paths[-1]):
        with pytest.raises(UsnError, match=message):
            import_demonstrations(source)


def test_a_umi_store_is_named():
    zarr.open_group("cup.zarr").create_array("data/robot0_eef_pos", data=np.eye(3))
    with pytest.raises(UsnError, match=r"UMI.*the next pose is the action"):
        import_demonstrations("cup.zarr")
