import json
from dataclasses import replace

import pytest
from click.testing import CliRunner

from usn.cli.import_command import import_command
from usn.demonstrations import read_demonstrations, write_demonstrations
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


def usn_import(*arguments):
    return CliRunner().invoke(import_command, arguments, catch_exceptions=False)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("n_files", [2, 3])
def test_a_wildcard_with_no_output_destroys_nothing(run, tmp_path, suffix, n_files):
    for number in range(n_files):
        (tmp_path / f"ep{number}.csv").write_text("obs,action\n1,0\n2,1\n")
        usn_import(f"ep{number}.csv", f"ep{number}.parquet")
    before = {path.name: path.read_bytes() for path in sorted(tmp_path.glob(f"ep*.{suffix}"))}
    with pytest.raises(UsnError, match=f"usn import {' '.join(before)} all.parquet"):
        usn_import(*before, *["--force"] * (suffix == "csv"))
    assert {name: (tmp_path / name).read_bytes() for name in before} == before
    for _ in range(2):
        usn_import(*before, "all.parquet")
    assert read_demonstrations("all.parquet").n_episodes == n_files


def test_only_an_earlier_import_is_replaced_unless_forced(run, tmp_path):
    run("out.parquet", *MAPS)
    run("out.parquet", *MAPS, "--n-actions", "3")
    earlier = read_demonstrations("out.parquet")
    assert earlier.n_actions == 3
    for n_actions in (4, 5):
        usn_import("out.parquet", "wider.parquet", "--n-actions", str(n_actions))
        assert read_demonstrations("wider.parquet").n_actions == n_actions

    write_demonstrations(replace(earlier, provenance={"recording": {}}), "recorded.parquet")
    (tmp_path / "mine.parquet").write_text("my own")
    for name in ("recorded.parquet", "mine.parquet"):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(UsnError, match="--force"):
            run(name, *MAPS)
        assert (tmp_path / name).read_bytes() == before
        run(name, *MAPS, "--force")
        assert read_demonstrations(name).n_actions == 2


def test_the_command_hands_on_how_to_read(run, tmp_path):
    (tmp_path / "demos.csv").write_text("é,a_0,a_1\n1,20,5\n,3,4\n2,7,7\n", encoding="cp1252")
    options = "--encoding cp1252 --split-at-missing --actions discrete --map observation=*"
    run("out.parquet", *options.split())
    assert read_demonstrations("out.parquet").action_values.tolist() == [[20, 5], [7, 7]]
