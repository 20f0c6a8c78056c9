"""Which code may run on a file's word: only what the project's own settings name as well."""

from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module

from usn.errors import UsnError
from usn.project.folder import find_project, shipped_conf, use_project_code, use_project_logging
from usn.project.schema import Parameters


def current_parameters() -> Parameters:
    """As this project sets them; outside a project, as usn ships them."""
    from usn.project.parameters import read_parameters

    use_project_code()
    project = find_project()
    return read_parameters(str(project / "conf" if project else shipped_conf()), env=None)


def is_named_by_project(code: str) -> bool:
    """Whether some study of the current project uses this environment or encoder."""
    for parameters in _studies():
        tasks, methods = parameters.tasks.values(), parameters.methods.values()
        named = {task.environment.id for task in tasks if task.environment}
        named |= {task.training.get("encoder", {}).get("kind") for task in tasks}
        named |= {method.training.encoder.kind for method in methods if method.training.encoder}
        if code in named:
            return True
    return False


def import_project_settings() -> None:
    """Run what `kedro run` would run first, since that is where a project registers things."""
    if project := find_project():
        use_project_logging()
        from kedro.framework.startup import bootstrap_project

        import_module(f"{bootstrap_project(project).package_name}.settings")


def _studies() -> Iterator[Parameters]:
    if (project := find_project()) is None:
        return
    from usn.project.parameters import read_parameters

    use_project_code()
    for folder in filter(lambda path: path.is_dir(), (project / "conf").iterdir()):
        with suppress(UsnError):  # A study that is broken names nothing.
            yield read_parameters(str(project / "conf"), folder.name)
