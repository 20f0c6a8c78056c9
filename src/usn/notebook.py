"""What a notebook needs: a study's catalog, and a way to show its figures."""

from typing import TYPE_CHECKING, Any

from usn.errors import UsnError
from usn.project.folder import require_project, use_project_logging

if TYPE_CHECKING:
    from IPython.display import Image
    from kedro.io import CatalogProtocol
    from matplotlib.figure import Figure


def open_catalog(study: str | None = None, **changes: Any) -> "CatalogProtocol":
    """The catalog of a study of the project that this folder is in; the default study's for None.

    `changes` are laid over the study's parameters, as `--params` would lay them.
    """
    use_project_logging()
    from kedro.framework.session import KedroSession
    from kedro.framework.startup import bootstrap_project

    bootstrap_project(root := require_project())
    return KedroSession.create(root, env=study, runtime_params=changes).load_context().catalog


def open_results(study: str | None = None) -> "CatalogProtocol":
    """As `open_catalog`, for a study that has been run."""
    catalog = open_catalog(study)
    if not catalog["results"].exists():
        command = f"kedro run --env {study}" if study else "kedro run"
        raise UsnError(f"this study has no results yet. Run `{command}` in {require_project()}.")
    return catalog


def show(figure: "Figure | bytes") -> "Image":
    """A figure of the library, or a PNG from the catalog, as a cell's output."""
    from IPython.display import Image

    from usn.analysis.drawing import to_png

    return Image(to_png(figure))
