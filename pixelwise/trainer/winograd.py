"""Wide 3x3 convolutions by Winograd's F(4x4, 3x3), as in Lavin and Gray (2016), for training on a CPU in float32.

A tile of 4x4 outputs takes 36 products in place of 144, and so do both gradients. GPUs' libraries have this built
in, but PyTorch's CPU kernels do not. The results differ from theirs by about 1e-5 of the largest.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

_TILE = 4
_FEWEST_CHANNELS = 128  # With fewer channels or tiles, or more padding, the transforms cost what the products save.
_FEWEST_TILES = 64
_MOST_PADDED = 1.7


def _along_both_axes(*rows: list[float]) -> Tensor:
    return torch.kron(torch.tensor(rows, dtype=torch.float32), torch.tensor(rows, dtype=torch.float32))


# The paper's B transposed, G, and A transposed.
_INPUT = _along_both_axes(
    [4, 0, -5, 0, 1, 0],
    [0, -4, -4, 1, 1, 0],
    [0, 4, -4, -1, 1, 0],
    [0, -2, -1, 2, 1, 0],
    [0, 2, -1, -2, 1, 0],
    [0, 4, 0, -5, 0, 1],
)
_KERNEL = _along_both_axes([6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]) / 24**2
_OUTPUT = _along_both_axes([1, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1])


class WinogradConvolutions(TorchFunctionMode):
    """In this context, the convolutions that gain by it go through ``convolve``."""

    def __torch_function__(self, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return (_conv2d if func is F.conv2d else func)(*args, **kwargs or {})


def convolve(x: Tensor, weight: Tensor, dilation: int = 1) -> Tensor:
    """A 3x3 convolution whose padding keeps the size."""
    return _Convolution.apply(x, weight, dilation)


def _conv2d(
    x: Tensor, weight: Tensor, bias: Any = None, stride: Any = 1, padding: Any = 0, dilation: Any = 1, groups: int = 1
) -> Tensor:
    step = dilation if isinstance(dilation, int) else dilation[0]
    keeps_size = stride in (1, (1, 1)) and {padding, dilation} <= {step, (step, step)}
    if not (weight.shape[2:] == (3, 3) and groups == 1 and keeps_size and _gains(x, weight, step)):
        return F.conv2d(x, weight, bias, stride, padding, dilation, groups)
    convolved = convolve(x, weight, step)
    # The next layer may work in place, which autograd does not allow on a function's view.
    return convolved.clone() if bias is None else convolved + bias[:, None, None]


def _gains(x: Tensor, weight: Tensor, dilation: int) -> bool:
    count, _, height, width = x.shape
    padded = _whole_tiles(height, dilation) * _whole_tiles(width, dilation)
    # PyTorch's own kernels are further from the CPU's peak for gradients than for outputs.
    fewest = _FEWEST_CHANNELS * (1 if weight.requires_grad else 2)
    return (
        min(weight.shape[:2]) >= fewest
        and count * padded >= _FEWEST_TILES * _TILE**2
        and padded <= _MOST_PADDED * height * width
    )


class _Convolution(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, x: Tensor, weight: Tensor, dilation: int) -> Tensor:
        tiles = _transform(_INPUT, _cut(x, dilation, margin=1))
        context.dilation = dilation
        context.save_for_backward(tiles if context.needs_input_grad[1] else None, weight)
        return _join(_transform(_OUTPUT, tiles @ _transform_kernel(weight).mT), x.shape, dilation)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None, None]:
        (tiles, weight), dilation = context.saved_tensors, context.dilation
        of_input = of_weight = None
        if context.needs_input_grad[0]:
            products = _transform(_INPUT, _cut(gradient, dilation, margin=1)) @ _transform_kernel(weight.flip(2, 3))
            of_input = _join(_transform(_OUTPUT, products), gradient.shape, dilation)
        if context.needs_input_grad[1]:
            products = _transform(_OUTPUT.T, _cut(gradient, dilation, margin=0)).mT @ tiles
            of_weight = _transform(_KERNEL.T, products).unflatten(0, (3, 3)).permute(2, 3, 0, 1)
        return of_input, of_weight, None


def _transform(matrix: Tensor, cells: Tensor) -> Tensor:
    """Along the first dimension, which goes through the cells of a tile."""
    return (matrix @ cells.flatten(1)).unflatten(1, cells.shape[1:])


def _transform_kernel(weight: Tensor) -> Tensor:
    return _transform(_KERNEL, weight.permute(2, 3, 0, 1).flatten(0, 1))


def _whole_tiles(side: int, dilation: int) -> int:
    return side + -side % (_TILE * dilation)


def _cut(x: Tensor, dilation: int, margin: int) -> Tensor:
    """Cells of a tile x tiles x channels. A dilated convolution is a plain one on each of its interleaved grids."""
    _, channels, height, width = x.shape
    edge, side = margin * dilation, _TILE + 2 * margin
    below, right = (edge + _whole_tiles(length, dilation) - length for length in (height, width))
    padded = F.pad(x.permute(0, 2, 3, 1), (0, 0, edge, right, edge, below))
    grids = padded.unflatten(2, (-1, dilation)).unflatten(1, (-1, dilation))
    tiles = grids.unfold(1, side, _TILE).unfold(3, side, _TILE)
    return tiles.permute(6, 7, 0, 1, 2, 3, 4, 5).reshape(side * side, -1, channels)


def _join(tiles: Tensor, shape: torch.Size, dilation: int) -> Tensor:
    """Undo ``_cut`` with no margin, to the batch, height and width of ``shape``."""
    count, _, height, width = shape
    rows, columns = (_whole_tiles(length, dilation) for length in (height, width))
    span = _TILE * dilation
    grids = tiles.view(_TILE, _TILE, count, rows // span, dilation, columns // span, dilation, -1)
    whole = grids.permute(2, 3, 0, 4, 5, 1, 6, 7).reshape(count, rows, columns, -1)
    return whole[:, :height, :width].permute(0, 3, 1, 2)
