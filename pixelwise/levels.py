"""What the pyramid adds: PSPNet's prediction with each of its levels left out."""

import torch
from torch import Tensor

from pixelwise.checkpoints import ModelSource, open_checkpoint
from pixelwise.devices import choose_device, cpu_has_bfloat16
from pixelwise.eager import Scorer, eager_engine
from pixelwise.errors import PixelwiseError
from pixelwise.photos import Photo, PhotoSource
from pixelwise.result import Prediction
from pixelwise.runtimes import Runtime
from pixelwise.segmenter import Segmenter
from pspnet import PSPNet
from pspnet.pyramid import BINS, fuse


def without_each_level(model: ModelSource, photo: PhotoSource | Photo) -> tuple[Prediction, dict[int, Prediction]]:
    """The main head's prediction, and by number of bins the same with that level's features set to zero."""
    checkpoint = open_checkpoint(model)
    network = checkpoint.network()
    if not isinstance(network, PSPNet):
        raise PixelwiseError(
            f"Levels can be left out only of pspnet, and this model is {checkpoint.config.architecture}."
        )
    device = choose_device()
    scorer = Scorer(network, checkpoint.config.preprocessing).place(device)

    def variants(pixels: Tensor) -> tuple[Tensor, ...]:
        features = scorer.encode(pixels)[-1]
        kept = 1 - torch.eye(1 + len(BINS), device=device)[1:, :, None, None, None]
        levels = [level * keep for level, keep in zip(network.pyramid_pooling(features), kept, strict=True)]
        head = network.decode_feature
        return head.classify(fuse(head.cbr, features, levels)).split(1)

    dtype = torch.bfloat16 if device.type == "cpu" and cpu_has_bfloat16() else torch.float32
    runtime = Runtime(eager_engine(variants, device, dtype), "PyTorch")
    whole, *others = Segmenter(checkpoint.config, runtime).predictions(photo)
    return whole, dict(zip(BINS, others, strict=True))
