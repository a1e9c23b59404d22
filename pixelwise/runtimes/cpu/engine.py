"""Compiling a checkpoint for this CPU, or taking it from the cache, which needs no PyTorch."""

import hashlib
import os
import platform
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache as once
from functools import partial

import numpy as np
import openvino as ov
from openvino import opset13 as ops

from pixelwise import files
from pixelwise.arrays import Floats, Pixels
from pixelwise.checkpoints.checkpoint import Checkpoint
from pixelwise.cores import usable_cores
from pixelwise.models import SPECS
from pixelwise.runtimes.cpu import cache
from pixelwise.runtimes.runtime import Engine, Runtime

_CORE = ov.Core()
_IDLE_SECONDS = 20


def openvino_runtime(checkpoint: Checkpoint, fast: bool, wait: bool) -> Runtime:
    """A network that the cache does not have is compiled: at once, or with ``wait`` off in the background.

    PyTorch answers until then, and for good if compiling fails.
    """
    x86 = platform.machine().lower() in ("x86_64", "amd64")
    ranges = checkpoint.ranges if x86 else {}
    bfloat16 = x86 and _has_bfloat16()
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": usable_cores(),
        "ENABLE_CPU_PINNING": False,
        "INFERENCE_PRECISION_HINT": "bf16" if bfloat16 else "f32",
    }
    vnni = not (ranges and _int8_saturates())
    config = checkpoint.config
    spec = SPECS[config.architecture]
    network = (
        config.architecture,
        config.options,
        len(config.classes),
        config.preprocessing.mean,
        config.preprocessing.std,
    )
    machine = ov.get_version(), _CORE.get_property("CPU", "FULL_DEVICE_NAME"), settings, vnni
    key = repr((checkpoint.sha256, network, ranges, spec.cell_size(fast), machine, _code_digest()))

    name = f"OpenVINO {'int8' if ranges else 'bfloat16' if bfloat16 else 'float32'}"

    def load(blob: ov.Tensor) -> Engine:
        return partial(_run, _CORE.import_model(blob, "CPU", settings))

    if (cached := cache.read(key)) is not None:
        with suppress(RuntimeError):
            return Runtime(load(cached), name, fast=fast)

    import torch

    from pixelwise.devices import cpu_dtype
    from pixelwise.runtimes.cpu.compiler import Request, compile_network
    from pixelwise.runtimes.pytorch import load_module, pytorch_runtime

    module, example_size = load_module(checkpoint, fast), (spec.snap(200, fast), spec.snap(260, fast))
    runtime = pytorch_runtime(module, torch.device("cpu"), cpu_dtype(), fast)

    def take_over() -> None:
        try:
            blob = compile_network(Request(module, example_size, ranges, vnni, settings))
            runtime.engine, runtime.name = load(ov.Tensor(np.frombuffer(blob, np.uint8))), name
        except (RuntimeError, OSError) as error:
            warnings.warn(f"Compiling for OpenVINO failed, so PyTorch answers, more slowly: {error}", stacklevel=1)
        else:
            cache.write(key, blob)

    if wait:
        take_over()
    else:
        _after_first_answer(runtime, take_over)
    return runtime


def _run(compiled: ov.CompiledModel, pixels: Pixels) -> list[Floats]:
    return list(compiled.create_infer_request().infer([pixels]).values())


def _after_first_answer(runtime: Runtime, task: Callable[[], None]) -> None:
    """Run ``task`` in the background, without taking cores from the photo that someone is waiting for."""
    answered, engine = threading.Event(), runtime.engine

    def answer(pixels: Pixels) -> list[Floats]:
        logits = engine(pixels)
        answered.set()
        return logits

    def wait_and_run() -> None:
        answered.wait(_IDLE_SECONDS)
        task()

    runtime.engine = answer
    threading.Thread(target=wait_and_run, name="pixelwise-compile", daemon=True).start()


def _has_bfloat16() -> bool:
    """OpenVINO reports the hardware's instructions even where the user has held its kernels to older ones."""
    return "ONEDNN_MAX_CPU_ISA" not in os.environ and "BF16" in _CORE.get_property("CPU", "OPTIMIZATION_CAPABILITIES")


@once
def _int8_saturates() -> bool:
    """Whether sums of 8-bit products overflow, which tells a CPU without VNNI."""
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
    packages = sorted({spec.package for spec in SPECS.values()})
    sources = [path for package in packages for path in sorted(files.package_folder(package).rglob("*.py"))]
    shaping = (
        "runtimes/pytorch.py",
        "runtimes/program.py",
        "runtimes/cpu/graph.py",
        "runtimes/cpu/without_vnni.py",
        "checkpoints/storage.py",
    )
    sources += [files.package_folder("pixelwise") / name for name in shaping]
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()
