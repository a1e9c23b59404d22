"""The table of architectures. A new network is one package and one entry here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from huggingface_hub import hf_hub_download, try_to_load_from_cache
from safetensors.torch import load_file
from torch import Tensor, nn

from fcn import FCN
from fcn.pretrained import load_vgg
from pixelwise.config import Config
from pixelwise.errors import PixelwiseError
from pspnet import PSPNet, PSPNetDINOv2, dinov2
from pspnet.pretrained import load_resnet50
from pspnet.vit import PATCH

if TYPE_CHECKING:

    class Network(nn.Module):
        """What the library needs of a network, besides ``forward``."""

        def encode(self, x: Tensor) -> list[Tensor]: ...
        def decode(self, features: list[Tensor]) -> tuple[Tensor, Tensor | None]: ...
        def int8_outputs(self) -> list[str]: ...
        def parts(self) -> dict[str, list[nn.Module]]: ...

else:
    Network = nn.Module


@dataclass(frozen=True)
class Backbone:
    """Pretrained weights on the Hub. ``load`` puts the tensors under ``prefix`` into a network, given some photos."""

    repository: str
    revision: str
    pretraining: str
    prefix: str = ""
    load: Callable[[Any, dict[str, Tensor], Tensor], None] | None = None

    def start(self, network: Network, photos: Tensor) -> None:
        if self.load is None:  # The network fetches its own.
            return
        try:
            tensors = load_file(hf_hub_download(self.repository, "model.safetensors", revision=self.revision))
        except OSError as error:
            raise self.unreachable() from error
        own = {key.removeprefix(self.prefix): value for key, value in tensors.items() if key.startswith(self.prefix)}
        self.load(network, own, photos)

    @property
    def downloaded(self) -> bool:
        return isinstance(try_to_load_from_cache(self.repository, "model.safetensors", revision=self.revision), str)

    def unreachable(self) -> PixelwiseError:
        return PixelwiseError(
            f"Could not download {self.repository} from huggingface.co; connect to the internet and try again."
        )


@dataclass(frozen=True)
class Architecture:
    """A network and its geometry.

    ``encode`` takes sides of ``cell * k``, and scores stand for the areas of a grid. Where ``align_corners`` is
    set it takes ``cell * k + 1``, and scores stand for points, the outer ones on the photo's corner pixels.
    """

    build: Callable[..., Any]
    backbone: Backbone
    cell: int
    align_corners: bool

    def snap(self, side: float, coarse: bool = False) -> int:
        """The nearest side that the network's grid covers exactly. A ``coarse`` grid has cells of twice the size."""
        cell = self.cell * (1 + coarse)
        return max(1, round((side - self.align_corners) / cell)) * cell + self.align_corners


_DETR = Backbone(
    "facebook/detr-resnet-50",
    "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "ImageNet, then COCO detection",
    "model.backbone.conv_encoder.model.",
    lambda network, tensors, _photos: load_resnet50(network, tensors),
)
_VGG = Backbone("timm/vgg16.tv_in1k", "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f", "ImageNet", "features.", load_vgg)
_DINOV2 = Backbone(dinov2.BACKBONE, dinov2.REVISION, "LVD-142M, without labels")

ARCHITECTURES = {
    "pspnet": Architecture(PSPNet, _DETR, cell=8, align_corners=True),
    "fcn": Architecture(FCN, _VGG, cell=32, align_corners=False),
    "pspnet-dinov2": Architecture(PSPNetDINOv2, _DINOV2, cell=PATCH, align_corners=False),
}


def build_network(config: Config) -> Network:
    """The network that ``config`` describes, with untrained weights."""
    architecture = ARCHITECTURES[config.architecture]
    try:
        return architecture.build(len(config.classes), **config.options)
    except OSError as error:
        raise architecture.backbone.unreachable() from error
    except (TypeError, ValueError) as error:
        raise PixelwiseError(f"The options {config.options} do not suit {config.architecture}: {error}") from error
