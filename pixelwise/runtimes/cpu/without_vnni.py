"""For x86 CPUs without VNNI, where OpenVINO's int8 is fast in convolutions but not in matrix products."""

import numpy as np
import openvino as ov
from openvino import opset13 as ops


def as_convolution(tokens: ov.Output, weights: ov.Node) -> ov.Output:
    """A linear layer on N x tokens x channels, by ``weights`` of outputs x channels x 1 x 1."""
    row = ops.transpose(ops.unsqueeze(tokens, np.int64(1)), np.array([0, 3, 1, 2]))
    convolved = ops.convolution(row, weights, [1, 1], [0, 0], [0, 0], [1, 1])
    return ops.squeeze(ops.transpose(convolved, np.array([0, 2, 3, 1])), np.int64(1)).output(0)


def keep_attention_in_floats(graph: ov.Model) -> None:
    """Undo the rounding of queries and keys, so that attention runs as one fused kernel."""
    for attention in graph.get_ordered_ops():
        if attention.get_type_name() == "ScaledDotProductAttention":
            for value in attention.input_values():
                while value.get_node().get_type_name() in ("Transpose", "Reshape"):
                    value = value.get_node().input_value(0)
                if value.get_node().get_type_name() == "FakeQuantize":
                    value.replace(value.get_node().input_value(0))
