"""Runs a Python command in a fork of a process that has already imported the slow libraries.

Neither usn nor Kedro is among those, so a command still imports and configures them afresh.
"""

import json
import os
import runpy
import signal
import subprocess
import sys
import tempfile
from functools import cache
from importlib import import_module
from pathlib import Path

LIBRARIES = (
    "matplotlib.figure",
    "mlflow.store.tracking.sqlalchemy_store",
    "pandas",
    "scipy.stats",
    "torch._dynamo",
)


def run(command, folder):
    """The exit status and all that the command printed."""
    server = _server()
    with tempfile.NamedTemporaryFile("r", encoding="utf-8") as log:
        request = [list(map(str, command)), str(folder), dict(os.environ), log.name]
        try:
            print(json.dumps(request), file=server.stdin, flush=True)
            return int(server.stdout.readline()), log.read()
        except BaseException:  # Such as a timeout, after which its next answer would be this one's.
            os.killpg(server.pid, signal.SIGKILL)
            _server.cache_clear()
            raise


@cache
def _server():
    return subprocess.Popen(
        [sys.executable, "-P", __file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"MLFLOW_DISABLE_TELEMETRY": "true"},
        start_new_session=True,
    )


def _serve():
    """Returns only in a fork, with its request."""
    for name in LIBRARIES:
        import_module(name)
    for line in sys.stdin:
        if not os.fork():
            return json.loads(line)
        print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
    os._exit(0)


if __name__ == "__main__":
    sys.argv, folder, environment, log = _serve()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(log, os.O_WRONLY), 1)
    os.dup2(1, 2)
    sys.path.insert(0, str(Path(sys.argv[0]).parent))
    runpy.run_path(sys.argv[0], run_name="__main__")
