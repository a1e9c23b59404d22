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
    gain_before = 1.0
    for block, pooled, wanted in zip(encoder.blocks, encoder(photos), _SKIP_RMS, strict=True):
        # ReLU and max pooling commute with a positive gain, so the next block can undo it exactly.
        gain = wanted / float(pooled.square().mean().sqrt())
        convolutions = [layer for layer in block if isinstance(layer, nn.Conv2d)]
        convolutions[0].weight.div_(gain_before)
        for tensor in convolutions[-1].parameters():
            tensor.mul_(gain)
        gain_before = gain

    line = torch.tensor([0.5, 1.0, 0.5])
    for step, (deconv, _norm) in enumerate(network.steps()):
        shape = deconv.in_channels, deconv.out_channels
        mix = torch.randn(shape) / shape[0] ** 0.5 if step < 2 else torch.eye(*shape)
        deconv.weight.copy_(mix[:, :, None, None] * torch.outer(line, line))
        deconv.get_parameter("bias").fill_(0 if step == 0 else 1)
