"""From PyTorch modules to an OpenVINO graph for any input size, in int8 where ranges are given."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import openvino as ov
import torch
from openvino import opset13 as ops
from openvino.frontend import ConversionExtension, NodeContext
from openvino.passes import ConstantFolding, Manager
from torch import Tensor, nn

from pixelwise.checkpoints.storage import quantise
from pixelwise.runtimes.cpu import without_vnni
from pixelwise.runtimes.program import export_program
from pixelwise.runtimes.pytorch import PixelsToLogits

Ranges = Mapping[str, tuple[float, float]]
_LOPSIDED = 0.2  # A range that reaches less far below 0 than this share of its top, as GELU's does, is not centred.


def build_graph(module: PixelsToLogits, example_size: tuple[int, int], ranges: Ranges, vnni: bool) -> ov.Model:
    """Export ``module``, which is used up, with an example whose height and width are on its grid.

    The outputs of the modules named in ``ranges`` are rounded to 8 bits. Each convolution or linear layer that
    reads such an output gets integer weights, and OpenVINO then runs it in int8. ``vnni`` is whether the CPU has that.
    """
    module.to(memory_format=torch.contiguous_format)  # type: ignore[call-overload]
    for layer in module.modules():
        if isinstance(layer, nn.Conv2d):
            _drop_empty_taps(layer)
    for name, (low, high) in ranges.items():
        module.network.get_submodule(name).register_forward_hook(partial(_round_output, low, high))
    graph = ov.convert_model(
        export_program(module, (1, *example_size)),
        input=[([1, -1, -1, 3], ov.Type.u8)],
        extension=ConversionExtension("pixelwise.round.default", _convert_round),
    )
    folding = Manager()
    folding.register_pass(ConstantFolding())
    folding.run_passes(graph)
    for node in graph.get_ordered_ops():
        if _has_weights(node) and _is_rounded(node.input_value(0).get_node()):
            _round_weights(node, vnni)
    if not vnni:
        without_vnni.keep_attention_in_floats(graph)
    graph.validate_nodes_and_infer_types()
    return graph


def _drop_empty_taps(conv: nn.Conv2d) -> None:
    """Make a 3x3 convolution that uses only its centre a 1x1 one. PSPNet's stem, made from a ResNet's, has one."""
    if conv.kernel_size == (3, 3) and conv.padding == conv.dilation:
        centre = conv.weight.detach()[:, :, 1:2, 1:2]
        if centre.count_nonzero() == conv.weight.count_nonzero() > 0:
            conv.weight, conv.kernel_size, conv.padding = nn.Parameter(centre.contiguous()), (1, 1), (0, 0)


@torch.library.custom_op("pixelwise::round", mutates_args=())
def _round(x: Tensor, step: float, lowest: int) -> Tensor:
    """To 256 multiples of ``step``, from ``lowest`` on. PyTorch's own fake quantisation cannot be exported."""
    return (x / step).round().clamp(lowest, lowest + 255) * step


_round.register_fake(lambda x, _step, _lowest: torch.empty_like(x))


def _convert_round(node: NodeContext) -> list[ov.Output]:
    step, lowest = (np.float32(node.get_values_from_const_input(index)) for index in (1, 2))
    low, high = lowest * step, (lowest + 255) * step
    return ops.fake_quantize(node.get_input(0), low, high, low, high, 256).outputs()


def _round_output(low: float, high: float, _module: nn.Module, _inputs: object, output: Tensor) -> Tensor:
    if -low > _LOPSIDED * high:
        return _round(output, max(-low, high) / 127, -128)
    low = min(low, 0)
    step = max(high - low, 1e-6) / 255
    return _round(output, step, round(low / step))


def _has_weights(node: ov.Node) -> bool:
    """Whether it is a convolution or a linear layer, with its outputs along the first dimension of its weights."""
    kind = node.get_type_name()
    linear = kind == "MatMul" and node.get_attributes()["transpose_b"]
    return (kind == "Convolution" or linear) and node.input_value(1).get_node().get_type_name() == "Constant"


def _is_rounded(node: ov.Node) -> bool:
    while node.get_type_name() == "MaxPool":
        node = node.input_value(0).get_node()
    return node.get_type_name() == "FakeQuantize"


def _round_weights(layer: ov.Node, vnni: bool) -> None:
    """Without VNNI, pairs of products are summed in 16 bits and can overflow. Weights of 7 bits avoid that."""
    weights = torch.from_numpy(np.array(layer.input_value(1).get_node().data))
    convolve = not vnni and layer.get_type_name() == "MatMul" and len(layer.get_input_partial_shape(0)) == 3
    integers, scale = quantise(weights[..., None, None] if convolve else weights, 127 if vnni else 63)
    restored = ops.multiply(ops.convert(ops.constant(integers.numpy()), np.float32), ops.constant(scale.numpy()))
    if convolve:
        layer.output(0).replace(without_vnni.as_convolution(layer.input_value(0), restored))
    else:
        layer.input(1).replace_source_output(restored.output(0))
