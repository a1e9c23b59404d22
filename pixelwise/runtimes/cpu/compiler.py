"""Compiling a network for this CPU in a process of its own.

Exporting would disturb networks that other threads are running, and what it imports would stay in memory.
"""

import os
import pickle
import subprocess
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from typing import Any

import cloudpickle
import openvino as ov

from pixelwise.runtimes.cpu.graph import Ranges, build_graph
from pixelwise.runtimes.pytorch import PixelsToLogits


@dataclass(frozen=True)
class Request:
    """The arguments of ``build_graph``, and OpenVINO's settings."""

    module: PixelsToLogits
    example_size: tuple[int, int]
    ranges: Ranges
    vnni: bool
    settings: dict[str, Any]


def compile_network(request: Request) -> bytes:
    """What ``ov.Core.import_model`` takes. ``RuntimeError`` gives the cause of a failure."""
    done = subprocess.run(
        # Collecting garbage would only slow down so short a life.
        [sys.executable, "-P", "-c", f"import gc; gc.disable(); from {__name__} import serve; serve()"],
        input=cloudpickle.dumps(request),
        capture_output=True,
        start_new_session=True,  # A signal that asks the caller to stop soon must not end this at once.
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
    )
    if done.returncode:
        raise RuntimeError(done.stderr.decode(errors="replace")[-2000:] or f"exit status {done.returncode}")
    return done.stdout


def serve() -> None:
    """The other end of ``compile_network``."""
    with redirect_stdout(sys.stderr):
        request: Request = pickle.load(sys.stdin.buffer)
        graph = build_graph(request.module, request.example_size, request.ranges, request.vnni)
        compiled = ov.Core().compile_model(graph, "CPU", request.settings)
    sys.stdout.buffer.write(compiled.export_model().getvalue())
    sys.stdout.buffer.flush()
    os._exit(0)  # Tearing PyTorch down takes a second, which the caller would wait for.
