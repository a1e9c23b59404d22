"""The pyramid pooling module, folded into the 3x3 convolution that follows it.

On paper each level is resized to the feature map, joined to it and convolved. Resizing and convolving are
both linear, so here the nine taps are applied to the 50 bins first and two small products spread the result
over the map. The numbers are the same, and the head's convolution does half the work.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pspnet.layers import Unit

BINS = (6, 3, 2, 1)


class Pyramid(nn.Module):
    """Average pools to 6, 3, 2 and 1 bins, each through a 1x1 unit."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        for number in range(1, len(BINS) + 1):
            self.add_module(f"cbr_{number}", Unit(inputs, width, 1))

    def forward(self, features: Tensor) -> list[Tensor]:
        """Return the levels, each N x width x bins x bins."""
        channels, height, width = features.shape[1:]
        # As a product, adaptive pooling's windows are exact on every backend: ONNX and MPS have no such operator.
        windows = [
            (_windows(height, bins, features)[:, None, :, None] * _windows(width, bins, features)[None, :, None, :])
            for bins in BINS
        ]
        matrix = torch.cat([level.reshape(bins * bins, -1) for level, bins in zip(windows, BINS, strict=True)])
        pooled = (features.flatten(2) @ matrix.t()).split([bins * bins for bins in BINS], dim=2)
        return [
            unit(level.reshape(-1, channels, bins, bins))
            for unit, level, bins in zip(self.children(), pooled, BINS, strict=True)
        ]


def fuse(unit: Unit, features: Tensor, levels: list[Tensor]) -> Tensor:
    """Apply a 3x3 ``unit`` to ``features`` joined with the resized ``levels``, without building the join.

    One photo's features broadcast over a batch of levels.
    """
    channels, height, width = features.shape[1:]
    outputs = unit.conv.out_channels
    level_width = (unit.conv.in_channels - int(channels)) // len(BINS)
    own, *blocks = unit.conv.weight.split([int(channels), *[level_width] * len(BINS)], dim=1)
    spread_across = []
    for level, block, bins in zip(levels, blocks, BINS, strict=True):
        taps = F.linear(level.permute(0, 2, 3, 1), block.permute(0, 2, 3, 1).reshape(-1, level_width))
        taps = taps.reshape(-1, bins, bins, outputs, 3, 3).permute(0, 1, 4, 2, 5, 3)
        spread_across.append(_spread(width, bins, taps) @ taps.reshape(-1, 3 * bins, 3 * bins, outputs))
    across = torch.cat(spread_across, dim=1).flatten(2)
    down = torch.cat([_spread(height, bins, across) for bins in BINS], dim=1)
    context = (down @ across).reshape(-1, height, width, outputs).permute(0, 3, 1, 2)
    return unit.finish(F.conv2d(features, own, padding=1) + context)


def _windows(side: int, bins: int, like: Tensor) -> Tensor:
    """The bins x side matrix whose row i averages floor(i * side / bins) up to ceil((i + 1) * side / bins)."""
    cell = torch.arange(side, device=like.device)
    index = torch.arange(bins, device=like.device)[:, None]
    inside = (((cell + 1) * bins > index * side) & (cell * bins < (index + 1) * side)).float()
    return (inside / inside.sum(dim=1, keepdim=True)).to(like.dtype)


def _spread(side: int, bins: int, like: Tensor) -> Tensor:
    """The side x (bins * 3) matrix of a corner-aligned linear resize, as seen by each tap of a zero-padded kernel."""
    cell = torch.arange(side, device=like.device).float()
    position = cell * (bins - 1) / cell[-1].clamp(min=1)
    resize = (1 - (position[:, None] - torch.arange(bins, device=like.device)).abs()).clamp(min=0)
    padded = F.pad(resize, (0, 0, 1, 1))
    return torch.stack([padded[:-2], resize, padded[2:]], dim=2).flatten(1).to(like.dtype)
