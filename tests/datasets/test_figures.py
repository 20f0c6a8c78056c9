import base64
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from kedro.io import DatasetError
from matplotlib.figure import Figure

from usn import notebook
from usn.datasets import FigureDataset

PNG = b"\x89PNG"


def rename_figures(project, names):
    catalog = project.root / "conf/base/catalog.yml"
    for old, new in names.items():
        catalog.write_text(catalog.read_text().replace(old, new))


def test_a_figure_has_the_format_of_its_suffix_and_still_shows_everywhere(finished, tmp_path):
    project = finished.copy(tmp_path / "project")
    rename_figures(project, {"returns.png": "returns.pdf", "drift.png": "drift.svg"})
    project.run("usn", "sweep")

    (pdf,), (svg,) = project.files("08_*/*/returns.pdf/*/*.pdf"), project.files("08_*/**/drift.svg")
    assert pdf.read_bytes().startswith(b"%PDF") and b"/Subtype /Image" not in pdf.read_bytes()
    elements = {element.tag.partition("}")[2] for element in ElementTree.parse(svg).iter()}
    assert "path" in elements and "image" not in elements

    page = project.files("08_*/**/report.html")[-1].read_text()
    in_page = re.findall(r"image/png;base64,([^\"]*)", page)
    for file, shown in zip((pdf, svg), in_page[:2], strict=True):
        dataset = FigureDataset(filepath=str(file.parents[1]))
        assert dataset.preview() == shown and base64.b64decode(shown).startswith(PNG)
        assert notebook.show(dataset.load()).data.startswith(PNG)
    assert pdf.read_bytes() in map(Path.read_bytes, project.files("mlflow/**/returns.pdf"))


def test_an_unknown_suffix_is_refused_before_anything_is_trained(finished, tmp_path):
    project = finished.copy(tmp_path / "project", without=["06_models"])
    rename_figures(project, {"returns.png": "returns.docx"})
    output = project.run("kedro", "run", succeeds=False)
    assert "returns.docx" in output and ".png, .pdf or .svg" in output
    assert not project.files("06_models/**/*")


def test_a_png_loads_as_it_was_saved_and_never_passes_for_a_pdf(tmp_path):
    drawn, given = (FigureDataset(filepath=str(tmp_path / name)) for name in ("a.png", "b.PNG"))
    drawn.save(Figure())
    given.save(png := drawn.load())
    assert given.load() == png and png.startswith(PNG)
    with pytest.raises(DatasetError, match="was given a PNG"):
        FigureDataset(filepath=str(tmp_path / "c.pdf")).save(png)
