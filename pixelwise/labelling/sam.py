"""SAM 2.1 (Ravi et al., 2024), which outlines an object of any kind from clicks or a box."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor
from torch.overrides import TorchFunctionMode

from pixelwise import downloads
from pixelwise.arrays import Floats
from pixelwise.config import Preprocessing
from pixelwise.devices import fastest_dtype
from pixelwise.labelling.edits import Box, Click
from pixelwise.media.photos import Size
from pixelwise.runtimes.pytorch import Normalise

NAME = "SAM 2.1"
REPOSITORY = "facebook/sam2.1-hiera-tiny"
REVISION = "de431c4043854a71d8101e17995dfe596bf101a5"
SIDE = 1024
_RIM = 8
_BOX_CORNERS = [2, 3]  # SAM takes a box as two more points, with these labels.

Embedding = list[Tensor]


@dataclass(frozen=True)
class Outline:
    logits: Floats
    """256 x 256, stretched over the photo, and positive inside the object."""

    def mask(self, size: Size) -> NDArray[np.bool_]:
        return cv2.resize(self.logits, size, interpolation=cv2.INTER_LINEAR) > 0

    def contours(self) -> list[Floats]:
        """The corners of the object's borders and of its holes', as fractions of the photo's width and height."""
        found, _ = cv2.findContours(self.mask((SIDE, SIDE)).view(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        return [(cv2.approxPolyDP(points, 1, closed=True)[:, 0].astype(np.float32) + 0.5) / SIDE for points in found]

    def rim(self) -> NDArray[np.bool_]:
        """On the logits' grid, a band just outside the object."""
        distance = cv2.distanceTransform((self.logits <= 0).astype(np.uint8), cv2.DIST_L2, 3)
        return (distance > 1) & (distance <= _RIM)


class _WithoutSingleRepeats(TorchFunctionMode):
    """SAM repeats its feature maps for each object. For one object, that only copies them into a slower layout."""

    def __torch_function__(self, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is Tensor.repeat_interleave and args[1] == 1:
            return args[0]
        if func is Tensor.repeat and args[1:] == (1,) * args[0].ndim:
            return args[0]
        return func(*args, **kwargs or {})


class Sam:
    """Downloads the weights if need be, and tells ``on_download`` what share has arrived."""

    def __init__(self, device: torch.device, on_download: Callable[[float], None] = lambda _share: None) -> None:
        folder = downloads.download_pinned(REPOSITORY, REVISION, ("config.json", "model.safetensors"), on_download)

        from safetensors.torch import load_file
        from transformers import Sam2Config, Sam2Model

        # The repository holds the model for video, of which photos need only a part.
        self.network = Sam2Model(Sam2Config.from_json_file(folder / "config.json")).eval().requires_grad_(False)
        tensors = load_file(folder / "model.safetensors")
        self.network.load_state_dict({key: tensors[key] for key in self.network.state_dict()})
        self.network.to(device)  # type: ignore[arg-type]
        self.network.mask_decoder.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        positions = cache(self.network.get_image_wide_positional_embeddings)  # They are the same for every click.
        self.network.get_image_wide_positional_embeddings = positions  # type: ignore[method-assign]
        self._device, self._dtype = device, fastest_dtype(device)
        self._normalise = Normalise(Preprocessing(size=SIDE)).to(device)

    def prepare(self, photo: Image.Image) -> Embedding:
        """The slow part, which is the same for every object in a photo."""
        pixels = np.array(photo.resize((SIDE, SIDE), Image.Resampling.BILINEAR))[None]
        with self._precision():
            maps = self.network.get_image_embeddings(self._normalise(torch.from_numpy(pixels).to(self._device)))
        return [layer.contiguous(memory_format=torch.channels_last) for layer in maps]  # As the decoder reads them.

    def outline(
        self, embedding: Embedding, clicks: list[Click], box: Box | None = None, last: Outline | None = None
    ) -> Outline:
        """``last`` is what the same box and all but the newest click gave."""
        corners = [(box.left, box.top), (box.right, box.bottom)] if box else []
        points = torch.tensor([*corners, *((click.x, click.y) for click in clicks)]) * SIDE - 0.5
        labels = torch.tensor([*(_BOX_CORNERS if box else []), *(int(click.inside) for click in clicks)])
        with self._precision(), _WithoutSingleRepeats():
            found = self.network(
                image_embeddings=embedding,
                input_points=points[None, None].to(self._device),
                input_labels=labels[None, None].to(self._device),
                input_masks=last and torch.from_numpy(last.logits)[None, None].to(self._device),
                multimask_output=len(points) == 1,  # One click may mean a part or the whole.
            )
        return Outline(found.pred_masks[0, 0, found.iou_scores.argmax()].float().cpu().numpy())

    def _precision(self) -> torch.autocast:
        return torch.autocast(self._device.type, self._dtype, enabled=self._dtype != torch.float32)
