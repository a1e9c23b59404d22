import platform
import shutil
import sys
import threading

import numpy as np
import pytest

from pixelwise import Segmenter
from pixelwise.checkpoints.checkpoint import open_checkpoint, save_checkpoint
from pixelwise.cores import usable_cores
from pixelwise.models import SPECS
from pixelwise.runtimes.cpu import compiler, engine
from samples import EXAMPLES, ROOT, put, python, shape_pair

PHOTO = shape_pair(0)[0]
on_x86 = pytest.mark.skipif(platform.machine().lower() not in ("x86_64", "amd64"), reason="int8 is used only on x86")


def logits(model):
    return Segmenter.load(model, device="cpu")(PHOTO).main.logits.values


def compilers():
    return [thread for thread in threading.enumerate() if thread.name == "pixelwise-compile"]


@pytest.fixture
def builds(monkeypatch, tmp_path):
    """An empty cache, and a list that grows each time a network is compiled."""
    calls, build = [], compiler.compile_network
    monkeypatch.setenv("PIXELWISE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(compiler, "compile_network", lambda *arguments: calls.append(1) or build(*arguments))
    return calls


def test_the_cache_follows_content_and_is_rebuilt_when_damaged(small_fcn, builds, tmp_path):
    expected, copy = logits(small_fcn), shutil.copytree(small_fcn, tmp_path / "copy")
    np.testing.assert_array_equal(logits(copy), expected)
    assert len(builds) == 1

    [file] = (tmp_path / "cache").iterdir()
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 0x40
    file.write_bytes(content)
    np.testing.assert_array_equal(logits(copy), expected)
    assert len(builds) == 2

    checkpoint = open_checkpoint(copy)
    state = checkpoint.state_dict()
    save_checkpoint(copy, checkpoint.config, {**state, "classifier.bias": state["classifier.bias"] + 5})
    np.testing.assert_allclose(logits(copy), expected + 5, atol=0.2)


def test_without_waiting_pytorch_answers_until_the_compiler_is_done(small_fcn, builds, monkeypatch):
    go, build = threading.Event(), compiler.compile_network
    monkeypatch.setattr(compiler, "compile_network", lambda *arguments: go.wait(120) and build(*arguments))
    segmenter = Segmenter.load(small_fcn, device="cpu", wait=False)
    early = segmenter(PHOTO).main.logits.values
    assert not builds and segmenter.runtime.name.startswith("PyTorch")
    compiling = compilers()[-1]
    go.set()
    compiling.join()
    assert segmenter.runtime.name.startswith("OpenVINO")
    np.testing.assert_array_equal(segmenter(PHOTO).main.logits.values, logits(small_fcn))
    np.testing.assert_allclose(early, logits(small_fcn), atol=0.05)
    assert len(builds) == 1


def test_after_a_failed_compilation_the_name_says_pytorch(small_fcn, builds, monkeypatch):
    monkeypatch.setattr(engine, "_IDLE_SECONDS", 0)
    monkeypatch.setattr(sys, "executable", "absent")
    with pytest.warns(UserWarning, match="PyTorch answers"):
        segmenter = Segmenter.load(small_fcn, device="cpu", wait=False)
        for compiling in compilers():
            compiling.join()
    assert segmenter.runtime.name.startswith("PyTorch") and segmenter(PHOTO).mask.shape == (64, 64)


def test_a_cache_that_cannot_be_written_is_not_needed(small_fcn, builds, tmp_path):
    put(tmp_path / "cache", "a file in the way")
    assert logits(small_fcn).shape == (3, 64, 64)


@on_x86
def test_ranges_are_not_used_with_other_weights(tmp_path):
    copy = shutil.copytree(ROOT / "weights" / "fcn", tmp_path / "copy")
    checkpoint = open_checkpoint(copy)
    assert checkpoint.ranges
    save_checkpoint(copy, checkpoint.config, checkpoint.state_dict())
    assert not open_checkpoint(copy).ranges


@on_x86
@pytest.mark.parametrize("instructions", ["AVX2", "AVX512_CORE"])
def test_right_without_vnni_or_bfloat16_and_without_telemetry(instructions, shipped, tmp_path):
    photo = EXAMPLES / "cameraman.jpg"
    script = f"""
import sys, numpy, pixelwise
segmenter = pixelwise.Segmenter.load("pspnet", fast=True, device="cpu")
numpy.save({str(tmp_path / "mask.npy")!r}, segmenter({str(photo)!r}).mask)
print(segmenter.runtime.name, [name for name, module in sys.modules.items() if module and "openvino_telemetry" in name])
"""
    assert python("-c", script, ONEDNN_MAX_CPU_ISA=instructions) == "OpenVINO int8 []\n"
    plain = shipped("pspnet", fast=True, precision="float32")(photo).mask
    assert np.mean(np.load(tmp_path / "mask.npy") == plain) > 0.97


@on_x86
@pytest.mark.parametrize("best", [True, False], ids=["as this CPU can", "without VNNI"])
def test_the_transformer_runs_in_int8_with_nearly_the_same_masks(best, shipped, monkeypatch):
    vnni = best and not engine._int8_saturates()
    monkeypatch.setattr(engine, "_int8_saturates", lambda: not vnni)
    checkpoint = open_checkpoint("pspnet-dinov2")
    assert {*checkpoint.ranges} == {*SPECS["pspnet-dinov2"].int8_outputs(checkpoint.network())}
    segmenter, photo = Segmenter.load("pspnet-dinov2", device="cpu", size=280), EXAMPLES / "astronaut.jpg"
    products = [
        node.get_rt_info()["runtimePrecision"].astype(str)
        for node in segmenter.runtime.engine.args[0].get_runtime_model().get_ops()
        if node.get_rt_info()["layerType"].astype(str).startswith("FullyConnected" if vnni else "Convolution")
    ]
    assert sum(precision in ("i8", "u8") for precision in products) >= 12 * 6 - 3
    plain = shipped("pspnet-dinov2", precision="float32", size=280)(photo)
    assert np.mean(segmenter(photo).mask == plain.mask) > 0.98


@pytest.mark.parametrize(("command", "result"), [("predict", "cat.mask.png"), ("autolabel", "masks/cat.png")])
def test_a_cached_network_needs_no_pytorch(command, result, small_fcn, tmp_path):
    Segmenter.load(small_fcn, device="cpu")
    arguments = [command, str(EXAMPLES), "--model", str(small_fcn), "--out", str(tmp_path), "--device", "cpu"]
    script = f"import sys; from pixelwise_app.cli import main; main({arguments!r}); print(*sys.modules)"
    assert not {"torch", "huggingface_hub", "cv2", "av", "matplotlib"} & {*python("-c", script).split()}
    assert (tmp_path / result).exists()


def test_arm_stays_in_float32(monkeypatch, shipped):
    monkeypatch.setattr(platform, "machine", lambda: "aarch64")
    segmenter, photo = Segmenter.load("fcn", device="cpu"), EXAMPLES / "cat.jpg"
    assert segmenter.runtime.name == "OpenVINO float32"
    assert np.mean(segmenter(photo).mask == shipped("fcn", precision="float32")(photo).mask) > 0.999


def test_threads_follow_a_spaces_core_count(monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda **_: 64)
    monkeypatch.setenv("CPU_CORES", "2")
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert usable_cores.__wrapped__() == 2
