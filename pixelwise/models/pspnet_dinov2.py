"""PSPNet's pyramid and heads on DINOv2-S."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pixelwise.config import Options, Record
from pixelwise.models.backbone import FILE, Backbone
from pixelwise.models.spec import ModelSpec, Part, State

if TYPE_CHECKING:
    from torch import Tensor, nn

    from pspnet import PSPNetDINOv2

# Checkpoints of release 0.3.0 do not record their backbone, and need this very one.
_DINOV2 = Backbone(
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    pretraining="LVD-142M, without labels",
    terms="Backbone: Apache-2.0.",
)
# In these values of these blocks, a few huge numbers would leave too few of int8's steps for the rest.
_WITH_OUTLIERS = {"0.norm2", "2.gelu", "7.gelu"}


class DINOv2Options(Record):
    layers: tuple[int, ...] = (9, 12)
    tuned: int = 0


class PSPNetDINOv2Spec(ModelSpec["PSPNetDINOv2"]):
    name = "pspnet-dinov2"
    title = "PSPNet on DINOv2"
    speed = "medium speed"
    package = "pspnet"
    network = "PSPNetDINOv2"
    cell = 14
    options = DINOv2Options
    backbone = _DINOV2
    downloads_backbone = True
    recipe = "finetune-pspnet-dinov2"
    has_fast = True
    fast_scale = 0.825

    def parameter_groups(self, network: PSPNetDINOv2) -> dict[Part, list[nn.Module]]:
        detail, main, aux = network.detail, network.decode_feature, network.aux
        return {
            "deep": [network.get_submodule(name) for name in network.tuned],
            "context": [network.project, network.pyramid_pooling],
            "detail": [detail.photo, detail.context, detail.mix],
            "heads": [main.cbr, aux.cbr],
            "classifiers": [main.classification, detail.classification, aux.classification],
        }

    def load_backbone(self, network: PSPNetDINOv2, tensors: State, photos: Tensor | None) -> None:
        network.backbone.load_published(tensors)

    def downloaded_keys(self, network: PSPNetDINOv2) -> set[str]:
        tuned = tuple(f"{name}." for name in network.tuned)
        return {key for key in network.backbone.state_dict(prefix="backbone.") if not key.startswith(tuned)}

    def usage(self, repository: str) -> str:
        return (
            f'backbone = hf_hub_download("{_DINOV2.repository}", "{FILE}", revision="{_DINOV2.revision}")\n'
            "network.backbone.load_published(load_file(backbone))\n"
            f'trained = load_file(hf_hub_download("{repository}", "model.safetensors"))\n'
            "network.load_state_dict(network.state_dict() | trained, strict=True)"
        )

    def finetuning_options(self, stored: Options, asked: Options) -> Options:
        """A block that has been tuned can no longer come from the download."""
        options = stored | asked
        if isinstance(tuned := stored.get("tuned"), int) and options["tuned"] in range(tuned):
            options["tuned"] = tuned
        return options

    def int8_outputs(self, network: PSPNetDINOv2) -> list[str]:
        """What each block's products read. Attention's weights span too wide a range for 8 bits."""
        values = ("norm1", "queries", "keys", "attended", "norm2", "gelu")
        blocks = range(len(network.backbone.blocks))
        names = [f"{block}.{value}" for block in blocks for value in values]
        return [*(f"backbone.blocks.{name}" for name in names if name not in _WITH_OUTLIERS), "project"]

    def ablate_pyramid(self, network: PSPNetDINOv2) -> tuple[int, ...]:
        from pixelwise.models import pyramid

        return pyramid.ablate(network.pyramid_pooling)
