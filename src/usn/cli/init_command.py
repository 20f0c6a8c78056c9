"""`usn init`: a Kedro project of one's own."""

import keyword
import re
import shutil
import unicodedata
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from string import Template

import click

import usn
from usn.errors import UsnError
from usn.project.folder import shipped_conf

TEMPLATE = Path(usn.__file__).parent / "project/template"
IGNORED = [
    *("/data/", "/dist/", "/build/", "/.viz/", "/conf/local/*", "!/conf/local/.gitkeep"),
    *("__pycache__/", ".ipynb_checkpoints/"),
]


@click.command("init")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def init_command(folder: Path) -> None:
    """Make a Kedro project with usn's studies, the notebooks, and a package for your own code."""
    package = _package_name(folder.resolve().name)
    for name in ("conf", "pyproject.toml", f"src/{package}"):
        if (folder / name).exists():
            raise UsnError(f"{folder / name} already exists. Choose a new or empty folder.")
    versions = {"kedro": version("kedro"), "usn": usn.__version__}
    pyproject = Template((TEMPLATE / "pyproject.toml.in").read_text(encoding="utf-8"))
    files = {
        "pyproject.toml": pyproject.substitute(versions, package=package),
        ".telemetry": "consent: false\n",
        ".gitignore": "\n".join([*IGNORED, ""]),
        "conf/local/.gitkeep": "",
    }
    for notebook in shipped_conf().with_name("notebooks").glob("*.ipynb"):
        files[f"notebooks/{notebook.name}"] = notebook.read_text(encoding="utf-8")
    unwanted = shutil.ignore_patterns("local", "__pycache__")
    shutil.copytree(TEMPLATE / "package", folder / "src" / package, ignore=unwanted)
    shutil.copytree(shipped_conf(), folder / "conf", ignore=unwanted)
    for name, content in files.items():
        if not (path := folder / name).exists():
            path.parent.mkdir(exist_ok=True)
            path.write_text(content, encoding="utf-8")
    click.echo(
        f"Made a project in {folder}, with your code in src/{package}. "
        "Go there and try: kedro run --env quick"
    )


def _package_name(folder_name: str) -> str:
    """The folder's name, made importable, and kept from hiding a module that is installed."""
    letters = unicodedata.normalize("NFKD", folder_name).encode("ascii", "ignore").decode()
    name = "_".join(re.findall("[a-z0-9]+", letters.lower())) or "study"
    if name[0].isdigit():
        name = f"study_{name}"
    spec = find_spec(name)
    # These are folders in the project, which Python would import too.
    is_taken = name in ("tests", "conf", "data", "src") or (spec is not None and spec.origin)
    return f"{name}_project" if is_taken or keyword.iskeyword(name) else name
