"""PSPNet on a dilated ResNet-50, and its pyramid head on DINOv2."""

from pspnet.dinov2 import PSPNetDINOv2
from pspnet.resnet import PSPNet

__all__ = ["PSPNet", "PSPNetDINOv2"]
