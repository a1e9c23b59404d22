"""Winograd's convolutions against PyTorch's own."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional as F

from pixelwise.trainer import winograd


def with_gradients(output, *inputs):
    weights = torch.randn(output.shape, generator=torch.Generator().manual_seed(0))
    return output, *torch.autograd.grad(output, [own for own in inputs if own.requires_grad], weights)


def assert_close(found, wanted):
    for own, true in zip(found, wanted, strict=True):
        torch.testing.assert_close(own, true, rtol=0, atol=1e-4 * true.detach().abs().max().item())


@pytest.mark.parametrize("seed", range(20))
def test_outputs_and_gradients_are_those_of_a_plain_convolution(seed):
    torch.manual_seed(seed)
    count, inputs, outputs, dilation, height, width = map(
        int, np.random.default_rng(seed).integers(1, [4, 6, 6, 5, 22, 22])
    )
    x = torch.randn(count, inputs, height, width, requires_grad=seed % 3 != 0)
    weight = torch.randn(outputs, inputs, 3, 3, requires_grad=seed % 3 != 1)
    assert_close(
        with_gradients(winograd.convolve(x, weight, dilation), x, weight),
        with_gradients(F.conv2d(x, weight, padding=dilation, dilation=dilation), x, weight),
    )


@pytest.mark.parametrize(
    ("settings", "is_taken"),
    [
        ({"padding": 1}, True),
        ({"padding": 2, "dilation": 2, "bias": False}, True),
        ({"padding": 1, "stride": 2}, False),
        ({"padding": 0}, False),
        ({"padding": (1, 2), "dilation": (1, 2)}, False),
        ({"padding": 1, "groups": 2}, False),
    ],
)
def test_only_the_layers_that_it_can_compute_are_taken_over(settings, is_taken):
    torch.manual_seed(0)
    layer, x = nn.Conv2d(256, 128, 3, **settings), torch.randn(4, 256, 16, 15, requires_grad=True)
    plain = layer(x).mul_(2)
    with winograd.WinogradConvolutions():
        found = layer(x).mul_(2)
    assert torch.equal(found, plain) != is_taken
    assert_close(with_gradients(found, x, *layer.parameters()), with_gradients(plain, x, *layer.parameters()))
