"""Choosing how a checkpoint is run on this machine."""

from dataclasses import dataclass
from typing import Literal, get_args

import torch

from pixelwise.checkpoints import Checkpoint
from pixelwise.devices import choose_device, limit_torch_threads
from pixelwise.eager import Engine, Scorer, eager_engine
from pixelwise.errors import PixelwiseError
from pspnet import PSPNet

Precision = Literal["auto", "float32"]
_CUDA_BATCH = 16


@dataclass(frozen=True)
class Runtime:
    engine: Engine
    name: str
    batch_size: int = 1
    coarse: bool = False


def choose_runtime(
    checkpoint: Checkpoint, precision: Precision, device: str | None, fast: bool, wait: bool = True
) -> Runtime:
    if precision not in get_args(Precision):
        raise PixelwiseError(f"The precision must be 'auto' or 'float32', not {precision!r}.")
    if fast and checkpoint.config.architecture != "pspnet":
        raise PixelwiseError(f"Only pspnet has a fast setting, and this model is {checkpoint.config.architecture}.")
    chosen = choose_device(device)
    limit_torch_threads()

    def make_scorer() -> Scorer:
        network = checkpoint.network()
        if isinstance(network, PSPNet):
            network.set_coarse(fast)
        return Scorer(network, checkpoint.config.preprocessing)

    if chosen.type == "cpu" and precision == "auto":
        from pixelwise.cpu.engine import compiled_engine

        return Runtime(*compiled_engine(checkpoint, make_scorer, fast, wait), coarse=fast)
    on_cuda = chosen.type == "cuda"
    dtype = torch.float16 if on_cuda and precision == "auto" else torch.float32
    name = f"PyTorch {str(dtype).removeprefix('torch.')} on {chosen.type}"
    return Runtime(eager_engine(make_scorer().place(chosen), chosen, dtype), name, _CUDA_BATCH if on_cuda else 1, fast)
