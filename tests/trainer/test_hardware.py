"""Decisions about GPUs, with the device mocked."""

import shutil
import subprocess
from types import SimpleNamespace

import pytest
import torch

from fcn import FCN
from pixelwise import PixelwiseError, devices
from pixelwise.models import SPECS
from pixelwise.trainer import hardware, learner, loader
from pixelwise.trainer.batches import Crop
from pixelwise.trainer.norms import batch_norms, synchronise
from runs import last_weights, stopped_run
from samples import quick_recipe, train

pytestmark = pytest.mark.usefixtures("quick_finish")


@pytest.fixture
def two_gpus(monkeypatch):
    """The first is too old for this PyTorch."""
    facts = {
        "is_available": lambda: True,
        "device_count": lambda: 2,
        "get_arch_list": lambda: ["sm_75", "sm_80", "sm_90a", "sm_120", "compute_120"],
        "get_device_capability": lambda index: [(6, 1), (8, 9)][index],
        "get_device_name": lambda index: ["GTX 1080", "RTX 4090"][index],
        "is_bf16_supported": lambda **_: True,
    }
    for name, fact in facts.items():
        monkeypatch.setattr(torch.cuda, name, fact)


@pytest.mark.parametrize(("gpus", "workers"), [(1, 12), (2, 12), (4, 8), (8, 4)])
def test_a_launchers_processes_share_the_cores(gpus, workers, monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda **_: 32)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("LOCAL_WORLD_SIZE", str(gpus))
    assert loader.wanted_workers(torch.device("cuda")) == workers


def test_a_gpu_that_torch_cannot_run_is_named_with_what_to_install(two_gpus):
    cause = r"GTX 1080 has compute capability 6\.1.*built for 7\.5, 8\.0, 9\.0, 12\.0; install"
    with pytest.raises(PixelwiseError, match=cause):
        devices.choose_device("cuda")
    with pytest.warns(UserWarning, match=cause):
        assert devices.choose_device().type != "cuda"
    assert devices.choose_device("cuda:1") == torch.device("cuda", 1)
    for name in ("cuda:2", "cuda:x", "gpu"):
        with pytest.raises(PixelwiseError, match="choose cuda or cuda:1"):
            devices.choose_device(name)


def test_a_build_without_cuda_is_named(monkeypatch, shapes, small_fcn, tmp_path):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setattr(shutil, "which", lambda name: name)
    monkeypatch.setattr(subprocess, "run", lambda *_, **__: SimpleNamespace(stdout="NVIDIA T4\n"))
    with pytest.raises(PixelwiseError, match=r"NVIDIA T4, but PyTorch .* without CUDA; install"):
        devices.choose_device("cuda")


def test_the_gpu_asked_for_is_used_and_processes_are_patient(two_gpus, monkeypatch):
    chosen = []
    monkeypatch.setattr(torch.cuda, "set_device", chosen.append)
    monkeypatch.setattr(hardware, "Accelerator", lambda **options: options)
    options = hardware.make_accelerator(torch.device("cuda:1"))
    assert chosen == [torch.device("cuda:1")] and (options["cpu"], options["mixed_precision"]) == (False, "bf16")
    assert options["kwargs_handlers"][0].to_kwargs()["timeout"].total_seconds() >= 6 * 3600
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
    with pytest.raises(PixelwiseError, match="CUDA_VISIBLE_DEVICES"):
        hardware.make_accelerator(torch.device("cuda:1"))


@pytest.mark.parametrize(("kind", "waits"), [("mps", True), ("cuda", False)])
def test_only_cuda_copies_without_waiting(kind, waits, monkeypatch):
    asked = []
    monkeypatch.setattr(
        learner, "send_to_device", lambda batch, _device, non_blocking: asked.append(non_blocking) or batch
    )
    own = SimpleNamespace(
        accelerator=SimpleNamespace(device=torch.device(kind)),
        recipe=quick_recipe(),
        spec=SPECS["fcn"],
        dtype=torch.float32,
    )
    learner.Learner._loss(
        own, lambda inputs: inputs, Crop([torch.zeros(1, 2, 4, 4)], torch.zeros(1, 4, 4), torch.empty(0))
    )
    assert asked == [not waits]
    assert (devices.memory_format(torch.device(kind)) == torch.contiguous_format) == waits


def test_gpus_use_torchs_own_synchronised_batch_norm():
    network = FCN(2, vgg=11)
    weight = network.bn1.weight
    synchronise(network, torch.device("cuda"))
    norms = batch_norms([module for part in SPECS["fcn"].parameter_groups(network).values() for module in part])
    assert [type(norm) for norm in norms] == [torch.nn.SyncBatchNorm] * 6 and network.bn1.weight is weight


def with_memory_for(photos, monkeypatch):
    decode = FCN.decode

    def limited(self, features):
        if len(features[0]) > photos and torch.is_grad_enabled():
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return decode(self, features)

    monkeypatch.setattr(FCN, "decode", limited)


def test_out_of_memory_goes_on_with_the_same_updates_in_parts(shapes, small_fcn, tmp_path, monkeypatch):
    recipe = quick_recipe(batch_size=5, optimizer="sgd", rates={"classifiers": 0.1}, aux_weight=0, validations=0)
    train(shapes, small_fcn, tmp_path / "whole", recipe)
    with_memory_for(2, monkeypatch)
    said = train(shapes, small_fcn, tmp_path / "parts", recipe)
    assert "ran out of memory. Each batch of 5 goes in parts of 2, with gradient accumulation" in said
    torch.testing.assert_close(last_weights(tmp_path / "parts"), last_weights(tmp_path / "whole"), atol=5e-3, rtol=0)
    with_memory_for(0, monkeypatch)
    with pytest.raises(PixelwiseError, match="on one photo; start a new run with a smaller --size"):
        train(shapes, small_fcn, tmp_path / "none", recipe)


def test_a_smaller_batch_is_accepted_on_resuming(shapes, small_fcn, tmp_path, monkeypatch):
    recipe = quick_recipe(batch_size=4)
    run = stopped_run(shapes, small_fcn, tmp_path / "run", recipe, step=2)
    with pytest.raises(PixelwiseError, match="recipe setting differs"):
        train(shapes, small_fcn, run, recipe, resume=True, batch_size=8)
    with_memory_for(2, monkeypatch)
    said = train(shapes, small_fcn, run, recipe, resume=True, batch_size=2)
    assert "in parts of 2" in said and "ran out" not in said and "after step 2 of 4" in said


def test_workers_are_limited_by_shared_memory(shapes, small_fcn, tmp_path, monkeypatch):
    monkeypatch.setattr(loader, "_SHARED_MEMORY", tmp_path)
    monkeypatch.setattr(shutil, "disk_usage", lambda _path: SimpleNamespace(free=64 * 2**20))
    assert [loader.workers_with_room(mebibytes * 2**20) for mebibytes in (2, 7, 20)] == [15, 3, 0]
    monkeypatch.setattr(shutil, "disk_usage", lambda _path: SimpleNamespace(free=1000))
    assert "0 workers instead of 3" in train(shapes, small_fcn, tmp_path / "run", quick_recipe(workers=3))
