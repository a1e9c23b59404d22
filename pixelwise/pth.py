"""Other people's ``.pth`` files: the two tutorials' state dicts, and checkpoints of hszhao/semseg."""

import pickle
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from fcn.network import CONVOLUTIONS_PER_BLOCK
from pixelwise.classes import ADE20K_CLASSES, MAX_CLASSES, VOC_CLASSES, default_colours, numbered_classes
from pixelwise.config import Config, Preprocessing
from pixelwise.errors import PixelwiseError
from pspnet.semseg import from_semseg

_KNOWN_CLASSES = {len(names): list(names) for names in (VOC_CLASSES, ADE20K_CLASSES)}
_WRAPPERS = ("state_dict", "model_state_dict", "model")


def read_pth(path: Path) -> tuple[Config, dict[str, Tensor]]:
    """The tensors under our names, and the config that their keys and shapes imply."""
    state = _read_tensors(path)
    options: dict[str, bool | int | list[int]] = {}
    if "cls.4.weight" in state:
        try:
            state = from_semseg(state)
        except (KeyError, ValueError, IndexError) as error:
            raise PixelwiseError(f"{path} is a semseg checkpoint, but not of PSPNet on ResNet-50.") from error
        architecture, classifier, preprocessing = "pspnet", "decode_feature.classification", Preprocessing(size=473)
    elif "feature_conv.cbnr_1.conv.weight" in state:
        architecture, classifier = "pspnet", "decode_feature.classification"
        preprocessing = Preprocessing(mode="squash", size=475)
    elif "deconv1.weight" in state:
        architecture, classifier, preprocessing = "fcn", "classifier", Preprocessing(size=320)
        # VGG's fully connected layers take no part in the FCN, and the tutorial may leave them in.
        state = {key: tensor for key, tensor in state.items() if not key.startswith("pretrained_net.classifier.")}
        count = sum(key.startswith("pretrained_net.") and tensor.ndim == 4 for key, tensor in state.items())
        depth = next((depth for depth, blocks in CONVOLUTIONS_PER_BLOCK.items() if sum(blocks) == count), 16)
        options = {"vgg": depth, "aux": "aux.0.weight" in state}
    else:
        raise PixelwiseError(f"{path} holds neither a PSPNet nor an FCN: its first tensor is {next(iter(state))}.")
    if f"{classifier}.weight" not in state:
        raise PixelwiseError(f"{path} does not match {architecture}: it has no tensor {classifier}.weight.")
    count = len(state[f"{classifier}.weight"])
    if not 2 <= count <= MAX_CLASSES:
        raise PixelwiseError(f"{path} has {count} output classes, and Pixelwise takes 2 to {MAX_CLASSES}.")
    classes = _KNOWN_CLASSES.get(count) or numbered_classes(count)
    config = Config(
        architecture=architecture,
        options=options,
        classes=classes,
        colours=default_colours(classes),
        preprocessing=preprocessing,
    )
    return config, state


def _read_tensors(path: Path) -> dict[str, Tensor]:
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # The zip and pickle readers have many ways to fail.
        if isinstance(error, pickle.UnpicklingError) and "GLOBAL" in str(error):
            raise PixelwiseError(
                f"{path} holds Python objects, and loading those could run code; save model.state_dict() instead."
            ) from error
        raise PixelwiseError(f"{path} is damaged, cut short or not a PyTorch file.") from error
    if isinstance(content, Mapping):
        content = next((content[key] for key in _WRAPPERS if key in content), content)
    if not isinstance(content, Mapping) or not content or not all(isinstance(v, Tensor) for v in content.values()):
        raise PixelwiseError(f"{path} does not hold a state dict.")
    return {str(key).removeprefix("module."): tensor for key, tensor in content.items()}
