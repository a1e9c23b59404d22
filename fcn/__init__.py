"""A fully convolutional network on VGG."""

from fcn.network import FCN

__all__ = ["FCN"]
