"""Start the FCN from an ImageNet VGG, with a decoder that trains quickly."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from fcn.network import FCN

# The shallow skips carry edges rather than classes. At full strength they drown what comes up from x5.
_SKIP_RMS = (0.15, 0.15, 0.15, 0.5, 1.0)


@torch.no_grad()
def load_vgg(network: FCN, features: Mapping[str, Tensor], photos: Tensor) -> None:
    """Load the state dict of torchvision's ``vgg.features``, and scale each skip to its level on ``photos``."""
    encoder = network.pretrained_net
    encoder.features.load_state_dict(features)
    gain = 1.0
    for block, pooled, wanted in zip(encoder.blocks, encoder(photos), _SKIP_RMS, strict=True):
        # ReLU and max pooling commute with a positive gain. Each layer takes an equal share of it, or their weights
        # would differ in size by hundreds of times, and one learning rate could not suit them all.
        convolutions = [layer for layer in block if isinstance(layer, nn.Conv2d)]
        share = (wanted / float(pooled.square().mean().sqrt()) / gain) ** (1 / len(convolutions))
        for layer in convolutions:
            gain *= share
            layer.weight.mul_(share)
            layer.get_parameter("bias").mul_(gain)

    line = torch.tensor([0.5, 1.0, 0.5])
    for step, (deconv, _norm) in enumerate(network.steps()):
        shape = deconv.in_channels, deconv.out_channels
        mix = torch.randn(shape) / shape[0] ** 0.5 if step < 2 else torch.eye(*shape)
        deconv.weight.copy_(mix[:, :, None, None] * torch.outer(line, line))
        deconv.get_parameter("bias").fill_(0 if step == 0 else 1)
