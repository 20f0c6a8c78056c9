"""Runs a Python command in a fork of a process that has already imported the slow libraries.

That process has also read usn's source for its code versions. A command still imports and
configures Kedro and the rest of usn afresh.
"""

import json
import os
import resource
import runpy
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path

LIBRARIES = (
    "dask.base",
    "dynaconf",
    "fsspec",
    "gymnasium",
    "omegaconf",
    "pandas",
    "pyarrow.parquet",
    "scipy.stats",
    "sklearn.metrics",
    "torch._dynamo",
)
# Libraries read variables on import, and must not keep those of the test that happens to be first.
ENVIRONMENT = os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true"}


class Command:
    """A script, or `-c` and its code, running. Neither it nor its children outlive a `with`."""

    def __init__(self, command, folder, largest_file=resource.RLIM_INFINITY):
        self._log, self._status = tempfile.NamedTemporaryFile(), None  # noqa: SIM115
        arguments = list(map(str, command))
        self.pid = _ask([arguments, str(folder), dict(os.environ), self._log.name, largest_file])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with suppress(ProcessLookupError):
            os.killpg(self.pid, signal.SIGKILL)
        self.wait()
        self._log.close()

    @property
    def output(self):
        return Path(self._log.name).read_text(encoding="utf-8")

    def poll(self):
        if self._status is None:
            self._status = _ask(self.pid)
        return self._status

    def wait(self):
        while self.poll() is None:
            time.sleep(0.02)
        return self._status

    def send_signal(self, number):
        os.kill(self.pid, number)


def _ask(request):
    print(json.dumps(request), file=_server().stdin, flush=True)
    try:
        return json.loads(_server().stdout.readline())
    except BaseException:  # Such as a timeout, after which its next answer would be this one's.
        _server().kill()
        _server.cache_clear()
        raise


@cache
def _server():
    return subprocess.Popen(
        [sys.executable, "-P", __file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=ENVIRONMENT,
    )


def _preload():
    from sqlalchemy import Engine, event

    from usn.sweep.code_version import PACKAGE, code_version

    for name in LIBRARIES:
        import_module(name)
    for file in PACKAGE.rglob("*.py"):
        module = ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts)
        code_version(module.removesuffix(".__init__"))
    # As sitecustomize.py does for files.
    event.listen(Engine, "connect", lambda database, _: database.execute("PRAGMA synchronous=OFF"))
    _warm_up()


def _warm_up():
    """Matplotlib's fonts and MLflow's tables are set up at their first use, not on import."""
    from matplotlib.figure import Figure
    from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore

    with tempfile.TemporaryDirectory() as folder:
        figure = Figure(layout="constrained")
        figure.add_subplot(title="returns").plot([0, 1])
        for suffix in ("png", "pdf", "svg"):
            figure.savefig(f"{folder}/figure.{suffix}")
        SqlAlchemyStore(f"sqlite:///{folder}/mlflow.db", folder).search_experiments()


def _serve():
    """Answers a command with its pid, and a pid with its exit status. Returns only in a fork."""
    for request in map(json.loads, sys.stdin):
        if isinstance(request, int):
            has_ended, status = os.waitpid(request, os.WNOHANG)
            answer = os.waitstatus_to_exitcode(status) if has_ended else None
        elif not (answer := os.fork()):
            return request
        else:
            os.setpgid(answer, answer)
        print(json.dumps(answer), flush=True)
    os._exit(0)


if __name__ == "__main__":
    _preload()
    sys.argv, folder, environment, log, largest_file = _serve()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(log, os.O_WRONLY), 1)
    os.dup2(1, 2)
    resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
    # A shell makes its background jobs ignore Ctrl-C, and their children inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if sys.argv[0] == "-c":
        exec(sys.argv.pop(1), {"__name__": "__main__"})
    else:
        sys.path.insert(0, str(Path(sys.argv[0]).parent))
        runpy.run_path(sys.argv[0], run_name="__main__")
