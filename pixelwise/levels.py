"""What the pyramid adds: PSPNet's prediction with each of its levels left out."""

import torch
from torch import Tensor

from pixelwise.checkpoints import ModelSource, open_checkpoint
from pixelwise.devices import choose_device, cpu_dtype
from pixelwise.eager import Scorer, eager_engine
from pixelwise.errors import PixelwiseError
from pixelwise.photos import Photo, PhotoSource
from pixelwise.result import Prediction
from pixelwise.runtimes import Runtime
from pixelwise.segmenter import Segmenter
from pspnet.pyramid import BINS, Pyramid


def without_each_level(model: ModelSource, photo: PhotoSource | Photo) -> tuple[Prediction, dict[int, Prediction]]:
    """The main head's prediction, and by number of bins the same with that level's features set to zero."""
    checkpoint = open_checkpoint(model)
    network = checkpoint.network()
    pyramids = [module for module in network.modules() if isinstance(module, Pyramid)]
    if not pyramids:
        raise PixelwiseError(f"{checkpoint.config.architecture} has no pyramid; choose one of the PSPNet models.")
    device = choose_device()
    scorer = Scorer(network, checkpoint.config.preprocessing).place(device)
    kept = 1 - torch.eye(1 + len(BINS), device=device)[1:, :, None, None, None]
    # The levels become a batch of five, over which the head broadcasts the one photo's features.
    pyramids[0].register_forward_hook(
        lambda _module, _inputs, levels: [level * keep for level, keep in zip(levels, kept, strict=True)]
    )

    def variants(pixels: Tensor) -> tuple[Tensor, ...]:
        return scorer(pixels)[0].split(1)

    dtype = cpu_dtype() if device.type == "cpu" else torch.float32
    runtime = Runtime(eager_engine(variants, device, dtype), "PyTorch")
    whole, *others = Segmenter(checkpoint.config, runtime).predictions(photo)
    return whole, dict(zip(BINS, others, strict=True))
