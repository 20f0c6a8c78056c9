import pkgutil
import subprocess
import sys
from importlib import import_module

from usn.noise import kinds
from usn.noise.base import Kind
from usn.noise.registry import BUILT_IN


def test_every_kind_is_listed_under_a_name_of_its_own():
    named = {
        model
        for module in pkgutil.iter_modules(kinds.__path__, f"{kinds.__name__}.")
        for model in vars(import_module(module.name)).values()
        if isinstance(model, type(Kind)) and issubclass(model, Kind)
        if not model.model_fields["kind"].is_required()
    }
    assert named == set(BUILT_IN.values())


def test_the_kinds_and_the_pipelines_that_name_them_import_nothing_heavy():
    code = """
import sys, usn.noise.registry, usn.pipelines.noise_injection.pipeline
assert not (heavy := {"torch", "scipy", "pandas", "gymnasium"} & set(sys.modules)), heavy
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
