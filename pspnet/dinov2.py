"""PSPNet's pyramid and heads on DINOv2 (Oquab et al., 2023)."""

from collections.abc import Sequence

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from pspnet.layers import Head, Output, Unit
from pspnet.pyramid import Pyramid, fuse
from pspnet.vit import PATCH, ViT

BACKBONE = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"


def _resize(x: Tensor, size: Sequence[int]) -> Tensor:
    """Patches are areas rather than points, so their grids are aligned by cell centres."""
    return F.interpolate(x, list(size), mode="bilinear", align_corners=False)


def _download_backbone() -> ViT:
    backbone = ViT()
    backbone.load_published(load_file(hf_hub_download(BACKBONE, "model.safetensors", revision=REVISION)))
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

    The backbone is downloaded from the Hub unless one is given. Only its last ``tuned`` blocks can train, and
    only they are in the state dict. The aux head reads the first of ``layers``, and the main head all of them.
    """

    def __init__(
        self, num_classes: int = 21, layers: Sequence[int] = (9, 12), backbone: ViT | None = None, tuned: int = 0
    ) -> None:
        super().__init__()
        self.backbone = (_download_backbone() if backbone is None else backbone).requires_grad_(False)
        blocks = len(self.backbone.blocks)
        if not 0 <= tuned <= blocks:
            raise ValueError(f"tuned must be between 0 and the backbone's {blocks} blocks.")
        self.tuned = [f"backbone.blocks.{number}" for number in range(blocks - tuned, blocks)]
        for name in self.tuned:
            self.get_submodule(name).requires_grad_()
        self.layers = tuple(layers)
        width = self.backbone.width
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
        return [_resize(x, (8 * rows, 8 * columns)), *self.backbone(x, self.layers)]

    def decode(self, features: list[Tensor]) -> Output:
        """The pyramid and the heads: main scores at four cells a patch, aux scores at one."""
        photo, *maps = features
        joined = self.project(torch.cat(maps, dim=1))
        hidden = fuse(self.decode_feature.cbr, joined, self.pyramid_pooling(joined))
        correction = self.detail(photo, hidden)
        main = _resize(self.decode_feature.classify(hidden), correction.shape[2:]) + correction
        return Output(main, self.aux(maps[0]))

    def int8_outputs(self) -> list[str]:
        """None: the work is in the transformer, and only convolutions are run in int8."""
        return []

    def parts(self) -> dict[str, list[nn.Module]]:
        """The layers that can train, grouped as a recipe gives them learning rates."""
        return {
            **({"deep": [self.get_submodule(name) for name in self.tuned]} if self.tuned else {}),
            "context": [self.project, self.pyramid_pooling],
            "detail": [self.detail.photo, self.detail.context, self.detail.mix],
            "heads": [self.decode_feature.cbr, self.aux.cbr],
            "classifiers": [self.decode_feature.classification, self.detail.classification, self.aux.classification],
        }


def _drop_backbone(network: PSPNetDINOv2, state: dict[str, Tensor], prefix: str, _metadata: object) -> None:
    tuned = tuple(f"{prefix}{name}." for name in network.tuned)
    for key in [key for key in state if key.startswith(f"{prefix}backbone.") and not key.startswith(tuned)]:
        del state[key]


def _keep_backbone(network: PSPNetDINOv2, state: dict[str, Tensor], prefix: str, *_rest: object) -> None:
    state.update(network.backbone.state_dict(prefix=f"{prefix}backbone.") | state)
