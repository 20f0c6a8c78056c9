"""What `make` installs, and where it refuses to."""

import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

import usn
from scripts.check_platform import refusal

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


@pytest.mark.parametrize(
    ("target", "extras"),
    [("run", []), ("viz", []), ("test", ["test"]), ("lint", ["lint"]), ("notebook", ["notebook"])],
)
def test_a_target_installs_only_its_own_extra(tmp_path, target, extras):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    commands = subprocess.check_output(["make", "--dry-run", target], text=True)
    assert re.findall(r"\.\[(\w+)\]", commands) == extras and "pip install" in commands
    assert set(extras) <= set(PROJECT["optional-dependencies"])


def test_pip_and_make_accept_the_same_pythons():
    pythons = [f"3.{minor}" for minor in range(9, 17)]
    by_make = [python for python in pythons if refusal(python, "Linux", "x86_64", "2.28") is None]
    assert list(SpecifierSet(PROJECT["requires-python"]).filter(pythons)) == by_make
    assert "make PYTHON=python3.13" in refusal("3.14", "Darwin", "arm64", "14.1")


def test_make_names_a_system_that_has_no_wheels():
    assert "no wheel" in refusal("3.12", "Darwin", "x86_64", "15.0")
    assert "macOS 14" in refusal("3.12", "Darwin", "arm64", "13.6.1")
    assert all("glibc 2.28" in refusal("3.12", "Linux", "x86_64", old) for old in ("2.9", ""))


def test_box2d_is_asked_for_only_where_it_has_a_wheel():
    (box2d,) = (Requirement(line) for line in PROJECT["dependencies"] if line.startswith("box2d"))
    machines = [("linux", "x86_64"), ("darwin", "arm64"), ("linux", "aarch64")]
    asked = [box2d.marker.evaluate({"sys_platform": s, "platform_machine": m}) for s, m in machines]
    assert asked == [True, True, False]


def test_the_citation_has_the_packages_version_and_licence_and_the_readmes_papers():
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_text())
    assert (citation["version"], citation["license"]) == (usn.__version__, PROJECT["license"])
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [paper["title"] in readme for paper in citation["references"]] == [True, True]
