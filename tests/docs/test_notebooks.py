"""Every notebook runs after the `quick` study, from the folder that it is kept in."""

import re

import nbformat
import pytest
from click.testing import CliRunner
from nbclient import NotebookClient

from scripts.render_docs import ROOT
from tests.project import Project
from usn.cli import main

NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
SMALLER = (
    "study.seeds=2,correlation.seeds=2,training.updates=200,"
    "tasks.cartpole_quick.recording.steps=2000,tasks.cartpole_quick.expert.target_return=100"
)


@pytest.mark.slow
@pytest.mark.timeout(400)
def test_every_notebook_runs_and_draws(tmp_path):
    project = Project(tmp_path / "project")
    CliRunner().invoke(main, ["init", str(project.root)])
    project.run("kedro", "run", "--env", "quick", "--params", SMALLER)
    folder = project.root / "notebooks"

    # One kernel, wiped between notebooks, spares four imports of torch.
    joined, cells = nbformat.v4.new_notebook(), {}
    for path in NOTEBOOKS:
        sources = [
            c.source for c in nbformat.read(folder / path.name, 4).cells if c.cell_type == "code"
        ]
        cells[path.name] = [nbformat.v4.new_code_cell(s) for s in [*sources, "%reset -f"]]
        joined.cells += cells[path.name]
    NotebookClient(joined, resources={"metadata": {"path": folder}}).execute()

    assert len(cells) == 5
    for name, own in cells.items():
        outputs = [output for cell in own for output in cell.get("outputs", ())]
        assert any("image/png" in output.get("data", ()) for output in outputs), name
        assert [output.text for output in outputs if output.get("name") == "stderr"] == [], name
        texts = [output.get("data", {}).get("text/plain", "") for output in outputs]
        assert not re.search("INFO|WARNING", "".join(texts)), name
