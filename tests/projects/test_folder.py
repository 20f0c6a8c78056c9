import sys

import pytest

from usn.project.folder import find_project, use_project_code


@pytest.mark.parametrize(
    ("pyproject", "source"),
    [
        ('[tool.kedro]\npackage_name = "usn"\nsource_dir = "."', "."),
        ('[tool.kedro]\npackage_name = "mine"\n[tool.usn]', "src"),
        ('[tool.kedro]\npackage_name = "a_strangers"', None),
    ],
)
def test_a_projects_code_is_importable_from_any_folder_in_it(
    tmp_path, monkeypatch, pyproject, source
):
    (tmp_path / "pyproject.toml").write_text(pyproject)
    (tmp_path / "notebooks").mkdir()
    monkeypatch.chdir(tmp_path / "notebooks")
    monkeypatch.setattr(sys, "path", list(before := sys.path))
    use_project_code()
    use_project_code()
    assert find_project() == (source and tmp_path)
    assert sys.path == ([str(tmp_path / source), *before] if source else before)
