"""Nothing that `usn apply` does, or that is later done to its copy, harms the source."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.apply.audits import continuous_audit, run
from tests.apply.test_robots import FAULTS, WRONG, every_byte
from tests.formats.robots import arm, save_lerobot
from usn import apply_audit


@pytest.fixture
def source():
    continuous_audit(folder := save_lerobot(arm(WRONG), "real"), FAULTS)
    return folder


def test_writing_into_every_file_of_the_copy_leaves_the_source_as_it_was(source):
    before = every_byte(source)
    for file in every_byte(apply_audit("audit", "fixed").output):
        file.write_bytes(b"encoded again")
    assert every_byte(source) == before


def test_videos_are_linked_if_asked_and_no_other_file_is(source):
    files = every_byte(apply_audit("audit", "fixed", link_videos=True).output)
    assert {(f.suffix == ".mp4", f.stat().st_nlink) for f in files} == {(True, 2), (False, 1)}


@pytest.mark.parametrize("through", ["real", "hop"])
def test_a_folder_that_the_source_links_into_is_no_output(source, through):
    Path("hop").symlink_to("real")
    Path("view").mkdir()
    for name in ("data", "meta", "videos"):
        Path("view", name).symlink_to(f"../{through}/{name}")
    continuous_audit("view", FAULTS)
    before = every_byte(source)

    assert "an input" in run("apply audit --out real --force").stderr
    for line in ("apply audit --out real/data/x", "audit view --out real/meta/x"):
        assert "inside the source" in run(line).stderr
    assert "inside the source" in run("import view real/data/x.parquet").stderr
    assert every_byte(source) == before


def test_a_full_disk_leaves_nothing_and_the_retry_works(source, monkeypatch):
    def fill_the_disk(*arguments, **options):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patched:
        patched.setattr("pandas.DataFrame.to_csv", fill_the_disk)
        assert "No space left" in run("apply audit --out fixed").stderr
    assert {path.name for path in Path().iterdir()} == {"real", "audit"}
    assert run("apply audit --out fixed").exit_code == 0


def test_what_a_killed_run_left_is_removed_by_the_next(source):
    killed = "import os, usn; os.fsync = lambda _: os._exit(9); usn.apply_audit('audit', 'a')"
    assert subprocess.run([sys.executable, "-c", killed]).returncode == 9
    assert list(Path().glob(".*")) and not Path("a").exists()
    apply_audit("audit", "b")
    assert not list(Path().glob(".*"))


def test_the_work_of_a_run_that_is_alive_is_left_alone(source):
    from usn.runtime.outputs import staging

    with staging(Path()) as stage:
        apply_audit("audit", "fixed")
        assert stage.is_dir()
