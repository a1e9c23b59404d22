"""Start PSPNet's backbone from an ordinary ResNet-50, whose stem is one 7x7 convolution."""

import itertools
from collections.abc import Mapping

import torch
from torch import Tensor

from pspnet.layers import Unit
from pspnet.resnet import PSPNet

STAGES = ("feature_res_1", "feature_res_2", "feature_dilated_res_1", "feature_dilated_res_2")
_UNITS = {
    "conv1": "cbr_1.conv",
    "bn1": "cbr_1.batchnorm",
    "conv2": "cbr_2.conv",
    "bn2": "cbr_2.batchnorm",
    "conv3": "cb_3.conv",
    "bn3": "cb_3.batchnorm",
    "downsample.0": "cb_residual.conv",
    "downsample.1": "cb_residual.batchnorm",
}


def stage_key(key: str) -> str:
    """Our name for a torchvision-style key of stages 1 to 4, such as ``layer2.0.conv1.weight``."""
    layer, block, *unit, tensor = key.split(".")
    return f"{STAGES[int(layer[-1]) - 1]}.block{int(block) + 1}.{_UNITS['.'.join(unit)]}.{tensor}"


@torch.no_grad()
def load_resnet50(network: PSPNet, resnet: Mapping[str, Tensor]) -> None:
    """Make the backbone compute what the ResNet with this torchvision-style state dict does.

    The stem's first unit copies out each 3x3 patch, once with each sign so that it passes the ReLU. The second
    holds the 7x7 filters, rearranged over those patches. The third passes its input on.
    """
    state = network.state_dict()
    for key, tensor in resnet.items():
        if key.startswith("layer"):
            target = state[stage_key(key)]
            if target.shape != tensor.shape:  # Our stem has 128 outputs, of which the last 64 stay empty.
                target = target.zero_()[:, : tensor.shape[1]]
            target.copy_(tensor)

    copy, filters, identity = (unit for unit in network.feature_conv if isinstance(unit, Unit))
    for unit in (copy, filters, identity):
        unit.conv.weight.zero_()
        unit.batchnorm.reset_parameters()
        unit.batchnorm.weight.fill_((1 + unit.batchnorm.eps) ** 0.5)
    patch = torch.eye(27).reshape(27, 3, 3, 3)
    copy.conv.weight[:54] = torch.cat([patch, -patch])
    identity.conv.weight[:64, :, 1, 1] = torch.eye(64)

    # Offset k of the seven is pixel k - 2 * tap of the patch under that tap.
    spread = torch.zeros(64, 3, 3, 3, 3, 3)
    for row, column in itertools.product(range(7), repeat=2):
        tap_row, tap_column = min(row // 2, 2), min(column // 2, 2)
        source = resnet["conv1.weight"][:, :, row, column]
        spread[:, :, row - 2 * tap_row, column - 2 * tap_column, tap_row, tap_column] = source
    filters.conv.weight[:, :54] = torch.cat([spread, -spread], dim=1).reshape(64, 54, 3, 3)
    for name in ("weight", "bias", "running_mean", "running_var"):
        getattr(filters.batchnorm, name).copy_(resnet[f"bn1.{name}"])
