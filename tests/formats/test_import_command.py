import json

import pytest
from click.testing import CliRunner

from usn.cli.import_command import import_command
from usn.demonstrations import read_demonstrations
from usn.errors import UsnError

TABLE = "x,y,key,run\n1,2,left,a\n3,4,right,a\n5,6,left,b\n"
MAPS = ["--map", "observation=x,y", "--map", "action=key", "--map", "episode=run"]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "demos.csv").write_text(TABLE)
    return lambda *arguments: CliRunner().invoke(
        import_command, ["demos.csv", *arguments], catch_exceptions=False
    )


def test_json_output_is_one_object_with_the_counts(run):
    summary = json.loads(run("out.parquet", *MAPS, "--n-actions", "3", "--json").stdout)
    assert (summary["steps"], summary["episodes"], summary["n_actions"]) == (3, 2, 3)


def test_the_command_writes_the_file_and_says_what_it_understood(run):
    result = run("new/out.parquet", *MAPS, "--action-names", "right,left", "--unordered")
    written = read_demonstrations("new/out.parquet")
    assert written.actions.tolist() == [1, 0, 1]
    assert not written.sequential
    assert "action from 'key'" in result.stdout


def test_the_source_is_never_overwritten(run, tmp_path):
    with pytest.raises(UsnError, match="is the source"):
        run(str(tmp_path / "demos.csv"), *MAPS)
    assert (tmp_path / "demos.csv").read_text() == TABLE


def test_a_refused_import_writes_nothing(run, tmp_path):
    with pytest.raises(UsnError, match="ROLE=NAMES"):
        run("out.parquet", "--map", "key")
    assert not (tmp_path / "out.parquet").exists()
