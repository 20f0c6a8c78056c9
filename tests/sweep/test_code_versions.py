"""What counts as a node's code."""

import json
import shutil
import sys
from functools import cache, partial
from importlib import invalidate_caches
from pathlib import Path

import gymnasium as gym
import pytest
from kedro.io import DataCatalog
from kedro.pipeline import Node

import usn
from usn.datasets import RecordingsFileDataset
from usn.sweep import code_version, workers
from usn.sweep.provenance import Provenance
from usn.sweep.source_code import read_source

FILES = {
    "loose.py": "from lab.shared import EPSILON\nclass Loss: ...",
    "lab/__init__.py": "",
    "lab/shared.py": "EPSILON = 1",
    "lab/losses/__init__.py": "from .first import First\nfrom .second import Second",
    "lab/losses/first.py": "from .. import shared\nclass First: ...",
    "lab/losses/second.py": "class Second: ...",
    "lab/tasks.py": "import gymnasium as gym\ngym.register('Rooms-v0', 'lab.rooms:make')",
    "lab/rooms.py": "def make():\n    import yaml\n    return open('plan.txt')",
    "lab/plan.txt": "#..#",
    "lab/nodes.py": "import usn\ndef load(path):\n    return usn.load_policy(path)",
}
USN, read_once = code_version.PACKAGE, cache(read_source)


def read_unless_known(module, file):
    """No test edits usn's own files."""
    return (read_once if file.is_relative_to(USN) else read_source)(module, file)


def forget():
    invalidate_caches()
    for cached in vars(code_version).values():
        if hasattr(cached, "cache_clear") and cached is not code_version._distributions_by_module:
            cached.cache_clear()


@pytest.fixture
def lab(tmp_path, monkeypatch):
    """A user's source folder."""
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(code_version, "read_source", read_unless_known)
    forget()
    yield tmp_path
    gym.registry.pop("Rooms-v0", None)
    for module in [name for name in sys.modules if name.partition(".")[0] == "lab"]:
        del sys.modules[module]
    forget()


def work(*values, **keywords): ...


def provenance(settings=None, function=json.dumps, inputs=("params:settings",), **datasets):
    catalog = DataCatalog(datasets)
    catalog["params:settings"] = {"settings": settings}
    return Provenance.of(Node(function, list(inputs), "output"), catalog, {})


def own_modules(settings):
    return {name for name in provenance(settings).code if name.startswith(("lab", "loose"))}


def test_a_node_has_the_code_of_just_the_plug_ins_that_it_names(lab):
    assert own_modules({"kind": "gce", "note": "loose.Loss"}) == set()
    assert own_modules({"objective": {"kind": "loose.Loss"}}) == {"loose", "lab", "lab.shared"}
    packages = {"lab", "lab.losses"}
    first, second = ([{"kind": f"lab.losses.{name}"}] for name in ("First", "Second"))
    assert own_modules(first) == packages | {"lab.losses.first", "lab.shared"}
    assert own_modules(second) == packages | {"lab.losses.second"}
    assert "loose" in provenance(function=partial(json.dumps, noise={"kind": "loose.Loss"})).code


def test_an_environment_brings_its_module_its_entry_point_and_its_registration(lab):
    assert own_modules({"id": "lab.rooms.make"}) == {"lab", "lab.rooms"}
    assert own_modules({"id": "lab.tasks:Rooms-v0"}) == {"lab", "lab.tasks", "lab.rooms"}
    assert own_modules({"id": "Rooms"}) == {"lab", "lab.rooms"}

    before = provenance({"id": "Rooms-v0"})
    assert before.libraries.keys() == {"pyyaml"}
    gym.registry["Rooms-v0"].max_episode_steps = 5
    after = provenance({"id": "Rooms-v0"})
    assert after.changes_since(before, DataCatalog()) == "changed definition: Rooms-v0"
    (lab / "lab/plan.txt").write_text("#.##")
    forget()
    assert provenance({"id": "Rooms-v0"}).changed_code(after) == ["lab.rooms"]


def test_an_imported_file_brings_its_reader_and_its_environment(lab):
    log = RecordingsFileDataset(filepath="log.csv", load_args={"env_id": "lab.rooms.make"})
    assert provenance(inputs=["log"], log=log).code.keys() >= {"lab.rooms", "usn.formats.opening"}


def test_a_name_that_usn_loads_lazily_is_followed_only_where_it_is_used(lab):
    assert "usn.policies.saving" in code_version.code_version("lab.nodes").modules
    assert "usn.repair.applying" in code_version.code_version("usn.apply_audit").modules
    assert "usn.repair.applying" not in code_version.code_version("usn.UsnError").modules


def test_another_function_or_value_bound_into_one_is_another_node():
    def scaled_by(factor):
        return lambda value: factor * value

    functions = [work, other_work, partial(work, 1), partial(work, 2), *map(scaled_by, (1, 2))]
    assert len({provenance(function=function).digest for function in functions}) == 6
    assert provenance(function=scaled_by(1)) == provenance(function=scaled_by(1))


def other_work(settings): ...


@pytest.mark.parametrize(
    ("edited", "stage", "changes"),
    [
        ("objectives/negative.py", "usn_training.nodes", True),
        ("objectives/negative.py", "expert_training.nodes", False),
        ("environments/factory.py", "expert_training.nodes", True),
        ("analysis/templates/report.html", "evaluation.report_nodes", True),
        ("analysis/templates/report.html", "evaluation.nodes", False),
        ("formats/opening.py", "usn_training.repair_nodes", False),
        ("noise/kinds/lags.py", "noise_injection.nodes", True),
        ("noise/kinds/lags.py", "expert_training.nodes", False),
        ("noise/kinds/lags.py", "usn_training.nodes", False),
        ("noise/kinds/lags.py", "evaluation.nodes", False),
    ],
)
def test_a_stages_code_is_what_it_imports(lab, monkeypatch, edited, stage, changes):
    before = code_version.code_version(f"usn.pipelines.{stage}")
    package = shutil.copytree(code_version.PACKAGE, lab / "copy/usn")
    (package / edited).write_text((package / edited).read_text() + "\nEDIT = 1\n")
    monkeypatch.setattr(code_version, "PACKAGE", package)
    forget()
    assert (code_version.code_version(f"usn.pipelines.{stage}") != before) == changes


def test_a_digest_is_the_same_in_every_python_and_ignores_remarks():
    """3.12 prints nested quotes, pads format specs and describes functions unlike 3.11."""
    code = """def label(row, width):\n    return f"{row['name']:>{width}} é" """
    remarked = "# A remark.\n" + code.replace(":\n", ':\n\n    """Says what it is."""\n')
    digests = []
    for text in (code, remarked, code.replace(">", "<")):
        Path("module.py").write_text(text, encoding="utf-8")
        digests.append(read_source("module", Path("module.py")).digest)
    assert digests[0] == digests[1] == "2bf8436516f7b67c" != digests[2]


def test_a_worker_names_the_code_that_it_lacks_before_it_opens_the_job(lab):
    def refusal():
        forget()
        with pytest.raises(usn.UsnError, match="copy of the project's folder") as refused:
            workers._run_on_worker(b"never opened", sent, "lab")
        return str(refused.value)

    sent = provenance({"kind": "loose.Loss"})
    sent.libraries["numpy"] = "1.0"
    (lab / "lab/shared.py").write_text("EPSILON = 2")
    assert "other code than the sweep: lab.shared, numpy 2." in refusal()
    (lab / "loose.py").unlink()
    assert "cannot find loose." in refusal()
