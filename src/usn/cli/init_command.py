"""`usn init`: a project folder of one's own."""

import shutil
from importlib.metadata import version
from pathlib import Path

import click

from usn.errors import UsnError
from usn.project.folder import shipped_conf

# Kedro wants a source folder; the code itself is the installed usn package.
PYPROJECT = """\
[tool.kedro]
package_name = "usn"
project_name = "usn"
kedro_init_version = "{kedro}"
source_dir = "."
"""


@click.command("init")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def init_command(folder: Path) -> None:
    """Make a project folder in which `kedro run` and `kedro viz` work."""
    files = {
        "pyproject.toml": PYPROJECT.format(kedro=version("kedro")),
        ".telemetry": "consent: false\n",
        ".gitignore": "/data/\n/.viz/\n/conf/local/*\n!/conf/local/.gitkeep\n",
    }
    for name in ("conf", "pyproject.toml"):
        if (folder / name).exists():
            raise UsnError(f"{folder / name} already exists. Choose a new or empty folder.")
    shutil.copytree(shipped_conf(), folder / "conf", ignore=shutil.ignore_patterns("local"))
    (folder / "conf/local").mkdir()
    for name, content in (files | {"conf/local/.gitkeep": ""}).items():
        if not (folder / name).exists():
            (folder / name).write_text(content)
    click.echo(f"Made a project in {folder}. Go there and try: kedro run --env quick")
