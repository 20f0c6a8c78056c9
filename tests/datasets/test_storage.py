"""Roots other than a plain folder. S3 is a mock on loopback; the other stores are stand-ins."""

import os
import pickle
from importlib import import_module
from urllib.parse import urlsplit

import fsspec
import pandas as pd
import pytest
from fsspec.implementations.arrow import HadoopFileSystem
from fsspec.implementations.memory import MemoryFileSystem
from fsspec.utils import infer_storage_options
from moto.server import ThreadedMotoServer

from tests.project import Project
from usn import UsnError
from usn.datasets import TableDataset

OLD, NEW = pd.DataFrame({"x": [1]}), pd.DataFrame({"x": [2]})


@pytest.fixture(scope="module")
def endpoint():
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    yield "http://{}:{}".format(*server.get_host_and_port())
    server.stop()


@pytest.fixture
def s3(endpoint, monkeypatch):
    """Another client of the store, with a bucket named `studies`."""
    for name, value in {
        "AWS_ENDPOINT_URL": endpoint,
        "FSSPEC_S3_ENDPOINT_URL": endpoint,
        "AWS_ACCESS_KEY_ID": "dummy",
        "AWS_SECRET_ACCESS_KEY": "dummy",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
    }.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("AWS_PROFILE", raising=False)
    client = fsspec.filesystem("s3", endpoint_url=endpoint, use_listings_cache=False)
    client.makedirs("studies", exist_ok=True)
    return client


def test_a_misspelt_bucket_is_refused_and_not_created(s3, endpoint, tmp_path):
    project = Project.create(tmp_path / "project", {"storage": {"root": "s3://studeis/usn"}})
    output = project.run("kedro", "run", succeeds=False)
    assert "no bucket s3://studeis" in output and "expert" not in output
    dataset = TableDataset(filepath="s3://studeis/t.csv", credentials={"endpoint_url": endpoint})
    with pytest.raises(Exception, match="no bucket s3://studeis"):
        dataset.save(OLD)
    assert s3.ls("") == ["studies"]


def test_a_version_that_another_machine_saved_is_seen_at_once(s3, endpoint):
    def on_another_machine():
        own_client = {"endpoint_url": endpoint, "skip_instance_cache": True}
        return TableDataset(filepath="s3://studies/fresh/table.csv", credentials=own_client)

    here, there = on_another_machine(), on_another_machine()
    there.at("1").save(OLD)
    there.at("2").write_note("provenance", {}, "2")
    assert here.load().equals(OLD) and not here.at("2").exists()
    here.filesystem.ls("studies/fresh/table.csv/2")
    there.at("2").save(NEW)
    assert here.at("2").exists() and here.at(None).load().equals(NEW)


@pytest.mark.slow
def test_a_study_runs_on_s3_and_a_second_sweep_is_up_to_date(s3, finished, tmp_path):
    project = Project.create(tmp_path / "project", {"storage": {"root": "s3://studies/usn"}})
    assert "s3://studies/usn/08_reporting/default/report.html/" in project.run(
        "usn", "sweep", "--workers", "1"
    )
    assert "Ran 0 of" in project.run("usn", "sweep")
    (results,) = s3.glob("studies/usn/08_reporting/default/results.csv/*/results.csv")
    with s3.open(results) as file:
        pd.testing.assert_frame_equal(pd.read_csv(file), finished.table())
    assert not project.files("0*/**/*") and not s3.glob("studies/usn/**/.checkpoint*")


class OnAHost(MemoryFileSystem):
    """Reads a URL as fsspec's SFTP does, and like it takes no other keywords."""

    protocol = "sftp"

    def __init__(self, host, port=None, username=None, password=None, user=None):
        super().__init__()
        self.reached = host, port

    @classmethod
    def _strip_protocol(cls, path):
        return super()._strip_protocol(infer_storage_options(path)["path"])

    @staticmethod
    def _get_kwargs_from_urls(url):
        return {
            k: v for k, v in infer_storage_options(url).items() if k not in ("protocol", "path")
        }


class OnHadoop(OnAHost):
    protocol = "hdfs"
    _get_kwargs_from_urls = staticmethod(HadoopFileSystem._get_kwargs_from_urls)


class InAContainer(MemoryFileSystem):
    """Reads a URL as adlfs does: a container, or container@account.dfs.core.windows.net."""

    protocol = ("abfs", "az")

    def __init__(self, account_name=None):
        super().__init__()
        self.reached = account_name

    @classmethod
    def _strip_protocol(cls, path):
        url = urlsplit(path)
        return super()._strip_protocol((url.username or url.netloc) + url.path)

    @staticmethod
    def _get_kwargs_from_urls(url):
        parts = urlsplit(url)
        return {"account_name": parts.hostname.partition(".")[0]} if parts.username else {}


@pytest.mark.parametrize(
    ("root", "stand_in", "reached", "folder"),
    [
        ("az://box/a", InAContainer, None, "/box/a"),
        ("abfs://box/b", InAContainer, None, "/box/b"),
        ("abfs://box@lab.dfs.core.windows.net/c", InAContainer, "lab", "/box/c"),
        ("sftp://me:secret@files.invalid:2222/d", OnAHost, ("files.invalid", 2222), "/d"),
        ("hdfs://names.invalid:8020/e", OnHadoop, ("names.invalid", 8020), "/e"),
    ],
)
def test_a_root_keeps_its_container_or_host(monkeypatch, root, stand_in, reached, folder):
    registry = import_module("fsspec.registry")._registry
    monkeypatch.setitem(registry, urlsplit(root).scheme, stand_in)
    memory = fsspec.filesystem("memory")
    memory.touch("/box/anything")

    dataset = TableDataset(filepath=f"{root}/table.csv")
    dataset.at("1").save(OLD)

    assert memory.exists(f"{folder}/table.csv/1/table.csv")
    on_a_worker = pickle.loads(pickle.dumps(dataset))
    assert on_a_worker.filesystem.reached == reached and on_a_worker.load().equals(OLD)
    assert dataset.location == f"{root.replace(':secret', '')}/table.csv/1/table.csv"


def test_an_unknown_protocol_is_named():
    with pytest.raises(UsnError, match="cannot open s4:// storage"):
        TableDataset(filepath="s4://studies/table.csv")


@pytest.mark.parametrize("name", ["run [1]", "50% of %41", "why?", "#1", "a::b", "*"])
def test_a_folders_name_is_never_a_pattern_or_a_url(tmp_path, name):
    TableDataset(filepath=str(tmp_path / "whyz/table.csv")).at("2").save(NEW)
    dataset = TableDataset(filepath=str(tmp_path / name / "table.csv"))
    dataset.at("1").save(OLD)
    assert dataset.list_versions(full_path=False) == ["1"] and dataset.load().equals(OLD)
