"""Compiling a checkpoint for this CPU, or taking it from the cache."""

import hashlib
import io
import platform
import threading
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from functools import cache as once
from functools import partial
from pathlib import Path

import numpy as np
import openvino as ov
import torch
from openvino import opset13 as ops

from pixelwise.checkpoints import Checkpoint
from pixelwise.cores import usable_cores
from pixelwise.cpu import cache
from pixelwise.cpu.graph import build_graph
from pixelwise.devices import cpu_dtype, cpu_has_bfloat16
from pixelwise.eager import Engine, Pixels, Scorer, eager_engine
from pixelwise.models import ARCHITECTURES
from pixelwise.scores import Floats

_CORE = ov.Core()


def compiled_engine(
    checkpoint: Checkpoint, make_scorer: Callable[[], Scorer], coarse: bool, wait: bool
) -> tuple[Engine, str]:
    """The engine and its name.

    ``make_scorer`` is called only if the cache does not have this network. It is then compiled: at once, or with
    ``wait`` off in the background, while PyTorch stands in.
    """
    x86 = platform.machine().lower() in ("x86_64", "amd64")
    ranges = checkpoint.ranges if x86 else {}
    bfloat16 = x86 and cpu_has_bfloat16()
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": usable_cores(),
        "ENABLE_CPU_PINNING": False,
        "INFERENCE_PRECISION_HINT": "bf16" if bfloat16 else "f32",
    }
    weight_limit = 63 if ranges and _int8_saturates() else 127
    config = checkpoint.config
    network = (
        config.architecture,
        config.options,
        len(config.classes),
        config.preprocessing.mean,
        config.preprocessing.std,
    )
    machine = ov.get_version(), _CORE.get_property("CPU", "FULL_DEVICE_NAME"), settings, weight_limit
    key = repr((checkpoint.sha256, network, ranges, coarse, machine, _code_digest()))

    name = f"OpenVINO {'int8' if ranges else 'bfloat16' if bfloat16 else 'float32'}"

    def build(scorer: Scorer) -> Engine:
        side = ARCHITECTURES[config.architecture].snap(96, coarse)
        compiled = _CORE.compile_model(build_graph(scorer, side, ranges, weight_limit), "CPU", settings)
        cache.write(key, compiled.export_model().getvalue())
        return partial(_run, compiled)

    if blob := cache.read(key):
        with suppress(RuntimeError):
            return partial(_run, _CORE.import_model(io.BytesIO(blob), "CPU", settings)), name
    return build(make_scorer()) if wait else _standing_in(make_scorer(), build), name


def _run(compiled: ov.CompiledModel, pixels: Pixels) -> list[Floats]:
    return list(compiled.create_infer_request().infer([pixels]).values())


def _standing_in(scorer: Scorer, build: Callable[[Scorer], Engine]) -> Engine:
    cpu = torch.device("cpu")
    engine = eager_engine(deepcopy(scorer).place(cpu), cpu, cpu_dtype())

    def take_over() -> None:
        nonlocal engine
        engine = build(scorer)

    threading.Thread(target=take_over, name="pixelwise-compile", daemon=False).start()
    return lambda pixels: engine(pixels)


@once
def _int8_saturates() -> bool:
    """Without VNNI, pairs of products are summed in 16 bits and can overflow. Weights of 7 bits avoid that."""
    pixels = ops.parameter([1, 64, 4, 4], np.float32)
    low, high = np.float32(0), np.float32(255)
    weights = ops.convert(ops.constant(np.full((64, 64, 1, 1), 127, np.int8)), np.float32)
    weights = ops.multiply(weights, np.full((64, 1, 1, 1), 1 / 127, np.float32))
    summed = ops.convolution(
        ops.fake_quantize(pixels, low, high, low, high, 256), weights, [1, 1], [0, 0], [0, 0], [1, 1]
    )
    probe = _CORE.compile_model(ov.Model([summed], [pixels]), "CPU", {"ENABLE_CPU_PINNING": False})
    return not np.allclose(probe(np.full((1, 64, 4, 4), 255, np.float32))[0], 64 * 255, rtol=0.02)


@once
def _code_digest() -> str:
    """Of the source that shapes a graph, so that an edited network is never served from the cache."""
    library = Path(__file__).parents[1]
    packages = sorted({entry.build.__module__.partition(".")[0] for entry in ARCHITECTURES.values()})
    sources = [path for package in packages for path in sorted((library.parent / package).glob("*.py"))]
    sources += [library / "eager.py", library / "storage.py", library / "cpu" / "graph.py"]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
