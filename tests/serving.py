"""The real page, started as a user starts it."""

import contextlib
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]


def environment(**extra):
    return {**os.environ, "PYTHONPATH": os.pathsep.join([str(ROOT), str(ROOT / "tests")]), **extra}


@contextlib.contextmanager
def serving(folder, *options, app=ROOT / "app.py", python=sys.executable, **variables):
    """Yields the page's address and its process. It runs in ``folder``, and keeps its temporary files there."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    env = environment(GRADIO_SERVER_PORT=str(port), TMPDIR=str(folder), **variables)
    with subprocess.Popen([python, app, *options], cwd=folder, env=env) as process:
        try:
            deadline = time.monotonic() + 180
            while True:
                assert process.poll() is None and time.monotonic() < deadline, "The page did not start."
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.02)
            yield f"http://127.0.0.1:{port}", process
        finally:
            process.terminate()
