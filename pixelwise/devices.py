"""What this machine offers."""

import torch

from pixelwise.cores import usable_cores
from pixelwise.errors import PixelwiseError


def choose_device(name: str | None = None) -> torch.device:
    """The device named; by default CUDA or Apple's MPS where present, or else the CPU."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    kinds = [kind for kind, there in present.items() if there]
    if name is not None and name.partition(":")[0] not in kinds:
        raise PixelwiseError(f"This machine has no device {name!r}; choose {' or '.join(kinds)}.")
    return torch.device(name or kinds[0])


def cpu_has_bfloat16() -> bool:
    """Whether bfloat16 is done in hardware. Emulated, it is slower than float32."""
    usable = torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return usable and torch.cpu._is_avx512_bf16_supported()


def cpu_dtype() -> torch.dtype:
    """The quickest floats on this CPU."""
    return torch.bfloat16 if cpu_has_bfloat16() else torch.float32


def limit_torch_threads() -> None:
    """PyTorch counts the host's cores, which in a container can be many times too many."""
    if torch.get_num_threads() > usable_cores():
        torch.set_num_threads(usable_cores())
