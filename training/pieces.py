"""Training photos, decoded once and kept on disk at their working scale, so that memory stays flat.

A piece is a whole photo or, when training on tiles, a part of one. With a frozen backbone it holds the
backbone's features in place of pixels.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from PIL import Image
from torch import Tensor

from pixelwise import files
from pixelwise.config import Config
from pixelwise.framing import Box, tile_boxes, working_size
from pixelwise.models import ARCHITECTURES
from pixelwise.photos import Size, load_photo, shrink
from training.dataset import Sample
from training.recipe import Recipe

Encoder = Callable[[Tensor], list[Tensor]]


@dataclass(frozen=True)
class Piece:
    path: Path
    box: Box
    size: Size
    """Its size at scale 1."""


def plan_pieces(sample: Sample, stem: Path, config: Config, features: bool) -> list[Piece]:
    boxes = [(0, 0, *sample.size)]
    if config.preprocessing.mode == "tiles":
        # Features must come from what prediction will see. Pixels get room for crops to move about in.
        side = config.preprocessing.size if features else 3 * config.preprocessing.size // 2
        boxes = tile_boxes(sample.size, side, overlap=0)
    return [
        Piece(Path(f"{stem}-{number}"), box, working_size(config, (box[2] - box[0], box[3] - box[1])))
        for number, box in enumerate(boxes)
    ]


def write_pieces(
    sample: Sample, pieces: Sequence[Piece], config: Config, recipe: Recipe, encode: Encoder | None
) -> None:
    if all(piece.path.exists() for piece in pieces):
        return
    largest = round(max(pieces[0].size) * recipe.scale[1])
    photo = load_photo(sample.photo, None if len(pieces) > 1 else 2 * largest).image
    labels = Image.fromarray(sample.labels())
    snap = ARCHITECTURES[config.architecture].snap
    for piece in pieces:
        image, mask = (photo.crop(piece.box), labels.crop(piece.box)) if len(pieces) > 1 else (photo, labels)
        size = shrink(image.size, largest)
        if encode:
            size = snap(piece.size[0], recipe.coarse), snap(piece.size[1], recipe.coarse)
        pixels = torch.from_numpy(np.array(image.resize(size, Image.Resampling.BILINEAR)))
        inputs = [layer[0].half() for layer in encode(pixels[None])] if encode else [pixels]
        save_tensors(piece.path, [torch.from_numpy(np.array(mask.resize(size, Image.Resampling.NEAREST))), *inputs])


def save_tensors(path: Path, tensors: Sequence[Tensor]) -> None:
    with files.replacing(path, durable=False) as file:
        file.write(safetensors.torch.save({str(i): tensor.cpu().contiguous() for i, tensor in enumerate(tensors)}))


def load_tensors(path: Path) -> list[Tensor]:
    tensors = safetensors.torch.load(path.read_bytes())
    return [tensors[str(i)] for i in range(len(tensors))]
