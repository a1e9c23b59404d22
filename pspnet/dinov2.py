"""PSPNet's pyramid and heads on a frozen DINOv2 (Oquab et al., 2023)."""

from collections.abc import Sequence
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from pspnet.layers import Head, Output, Unit
from pspnet.pyramid import Pyramid, fuse

PATCH = 14
BACKBONE = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"


def _resize(x: Tensor, size: Sequence[int]) -> Tensor:
    """Patches are areas rather than points, so their grids are aligned by cell centres."""
    return F.interpolate(x, list(size), mode="bilinear", align_corners=False)


def _download_backbone() -> Any:
    from transformers import Dinov2Model, logging  # Takes seconds to import, and only this network needs it.

    logging.disable_progress_bar()
    backbone = Dinov2Model.from_pretrained(BACKBONE, revision=REVISION, use_safetensors=True)
    for module in backbone.modules():
        module.loss_function = None  # Tracing reads every attribute, and this one warns when it is left unset.
    return backbone


class Detail(nn.Module):
    """Corrects the main head's scores on a grid four times as fine as the patches, by looking at the photo."""

    def __init__(self, inputs: int, width: int, num_classes: int) -> None:
        super().__init__()
        self.photo = nn.Sequential(Unit(3, width, 4, stride=2), Unit(width, width, 3))
        self.context = Unit(inputs, width, 1, relu=False)
        self.mix = nn.Sequential(Unit(width, width, 3), Unit(width, width, 3, dilation=2))
        self.classification = nn.Conv2d(width, num_classes, 1)

    def forward(self, photo: Tensor, hidden: Tensor) -> Tensor:
        edges = self.photo(photo)
        return self.classification(self.mix(edges + _resize(self.context(hidden), edges.shape[2:])))


class PSPNetDINOv2(nn.Module):
    """Takes normalised RGB, N x 3 x H x W of any size, and returns both heads' scores at that size.

    The backbone is downloaded from the Hub unless one is given. It never trains and is not in the state dict.
    The aux head reads the first of ``layers``, and the main head all of them.
    """

    def __init__(self, num_classes: int = 21, layers: Sequence[int] = (9, 12), backbone: Any = None) -> None:
        super().__init__()
        self.backbone: Any = _download_backbone() if backbone is None else backbone
        self.backbone.requires_grad_(False).eval()
        self.layers = tuple(layers)
        width: int = self.backbone.config.hidden_size
        self.project = Unit(width * len(layers), 384, 1, relu=False)
        self.pyramid_pooling = Pyramid(384, 96)
        self.decode_feature = Head(768, 192, num_classes)
        self.detail = Detail(192, 32, num_classes)
        self.aux = Head(width, 96, num_classes)
        self.register_state_dict_post_hook(_drop_backbone)
        self.register_load_state_dict_pre_hook(_keep_backbone)

    def forward(self, x: Tensor) -> Output:
        size = x.shape[2:]
        whole_patches = _resize(x, [(side + PATCH - 1) // PATCH * PATCH for side in size])
        return Output(*(_resize(head, size) for head in self.decode(self.encode(whole_patches))))

    def encode(self, x: Tensor) -> list[Tensor]:
        """The backbone, for sides that are multiples of 14: the photo at 8 pixels a patch, then each layer."""
        rows, columns = x.shape[2] // PATCH, x.shape[3] // PATCH
        states = self.backbone(x, output_hidden_states=True).hidden_states
        tokens = [self.backbone.layernorm(states[layer][:, 1:]) for layer in self.layers]
        maps = [layer.reshape(x.shape[0], rows, columns, -1).permute(0, 3, 1, 2) for layer in tokens]
        return [_resize(x, (8 * rows, 8 * columns)), *maps]

    def decode(self, features: list[Tensor]) -> Output:
        """The pyramid and the heads: main scores at four cells a patch, aux scores at one."""
        photo, *maps = features
        joined = self.project(torch.cat(maps, dim=1))
        hidden = fuse(self.decode_feature.cbr, joined, self.pyramid_pooling(joined))
        correction = self.detail(photo, hidden)
        main = _resize(self.decode_feature.classify(hidden), correction.shape[2:]) + correction
        return Output(main, self.aux(maps[0]))

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.backbone.eval()
        return self

    def int8_outputs(self) -> list[str]:
        """None: the work is in the transformer, and only convolutions are run in int8."""
        return []

    def parts(self) -> dict[str, list[nn.Module]]:
        """The layers that can train, grouped as a recipe gives them learning rates."""
        return {
            "context": [self.project, self.pyramid_pooling],
            "detail": [self.detail.photo, self.detail.context, self.detail.mix],
            "heads": [self.decode_feature.cbr, self.aux.cbr],
            "classifiers": [self.decode_feature.classification, self.detail.classification, self.aux.classification],
        }


def _drop_backbone(_network: nn.Module, state: dict[str, Tensor], prefix: str, _metadata: object) -> None:
    for key in [key for key in state if key.startswith(f"{prefix}backbone.")]:
        del state[key]


def _keep_backbone(network: PSPNetDINOv2, state: dict[str, Tensor], prefix: str, *_rest: object) -> None:
    state.update(network.backbone.state_dict(prefix=f"{prefix}backbone."))
