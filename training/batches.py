"""Augmented crops in an order that depends only on the seed, so that a run can resume at any step."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional as F
from torchvision import tv_tensors
from torchvision.transforms import InterpolationMode, v2

from pixelwise.classes import VOID
from pixelwise.config import Config
from pixelwise.drawing import foreground
from pixelwise.models import ARCHITECTURES
from training.pieces import Piece, load_tensors
from training.recipe import Recipe


def derived_seed(*numbers: int) -> int:
    return int(np.random.SeedSequence(numbers).generate_state(1)[0])


@lru_cache(maxsize=2)
def _epoch_order(seed: int, epoch: int, length: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, epoch]).permutation(length)


def batch_positions(first: int, last: int, batch_size: int, rank: int, processes: int) -> Iterator[list[int]]:
    """One process's share of batches ``first`` up to ``last``, as positions in the endless run of epochs."""
    for batch in range(first, last):
        start = (batch * processes + rank) * batch_size
        yield list(range(start, start + batch_size))


class Crops(torch.utils.data.Dataset[tuple[list[Tensor], Tensor]]):
    """Inputs and labels at each position of an endless run of shuffled epochs. Every batch is therefore full."""

    def __init__(self, pieces: Sequence[Piece], config: Config, recipe: Recipe, features: bool) -> None:
        architecture = ARCHITECTURES[config.architecture]
        self.pieces, self.recipe, self.features = pieces, recipe, features
        self.things = set(foreground(config.classes))
        self.cell, self.extra = architecture.cell * (1 + recipe.coarse), int(architecture.align_corners)
        # No larger than the photos, or batches would be mostly padding. Two cells give batch norm something to go on.
        side = max(2 * self.cell, min(recipe.crop, max(max(piece.size) for piece in pieces)))
        self.side = side if architecture.align_corners and not features else architecture.snap(side, recipe.coarse)

        mean_colour = [round(255 * channel) for channel in config.preprocessing.mean]
        fill = {tv_tensors.Image: mean_colour, tv_tensors.Mask: VOID}
        steps: list[v2.Transform] = []
        if recipe.rotation:
            steps.append(v2.RandomRotation(recipe.rotation, InterpolationMode.BILINEAR, fill=fill))
        steps.append(v2.RandomCrop(self.side, pad_if_needed=True, fill=fill))
        if recipe.mirror:
            steps.append(v2.RandomHorizontalFlip())
        if recipe.colour:
            steps.append(v2.ColorJitter(recipe.colour, recipe.colour, recipe.colour))
        self.augment = v2.Compose(steps)

    def __getitem__(self, position: int) -> tuple[list[Tensor], Tensor]:
        epoch, place = divmod(position, len(self.pieces))
        piece = self.pieces[_epoch_order(self.recipe.seed, epoch, len(self.pieces))[place]]
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(derived_seed(self.recipe.seed, position))
            if self.features:
                labels, *features = load_tensors(piece.path)
                return self._crop_features(features, labels)
            pixels, labels = self._crop_pixels(piece)
            if self.recipe.paste and torch.rand(()) < self.recipe.paste:
                pixels, labels = self._paste(pixels, labels)
            return [pixels], labels

    def _paste(self, pixels: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Lay one class of another photo on top, so that a class is not learnt from its usual surroundings."""
        other_pixels, other_labels = self._crop_pixels(self.pieces[int(torch.randint(len(self.pieces), ()))])
        classes = [index for index in other_labels.unique().tolist() if index in self.things]
        if not classes:
            return pixels, labels
        region = other_labels == classes[int(torch.randint(len(classes), ()))]
        # Void beside it comes along: that is where the true edge runs.
        near = F.max_pool2d(region[None].float(), 5, stride=1, padding=2)[0].bool()
        region |= near & (other_labels == VOID)
        return torch.where(region[..., None], other_pixels, pixels), torch.where(region, other_labels, labels)

    def _crop_pixels(self, piece: Piece) -> tuple[Tensor, Tensor]:
        labels, pixels = load_tensors(piece.path)
        scale = float(torch.empty(()).uniform_(*self.recipe.scale))
        size = [math.ceil(side * scale) for side in piece.size[::-1]]
        image = v2.functional.resize(pixels.permute(2, 0, 1), size)
        mask = v2.functional.resize(labels[None], size, InterpolationMode.NEAREST_EXACT)
        image, mask = self.augment(tv_tensors.Image(image), tv_tensors.Mask(mask))
        return image.as_subclass(Tensor).permute(1, 2, 0), mask.as_subclass(Tensor)[0]

    def _crop_features(self, features: list[Tensor], labels: Tensor) -> tuple[list[Tensor], Tensor]:
        rows, columns, wanted = ((side - self.extra) // self.cell for side in (*labels.shape, self.side))
        top, left = (int(torch.randint(max(0, cells - wanted) + 1, ())) for cells in (rows, columns))
        mirror = self.recipe.mirror and bool(torch.rand(()) < 0.5)

        def crop(layer: Tensor, fill: int) -> Tensor:
            step = (layer.shape[-1] - self.extra) // columns
            side = wanted * step + self.extra
            layer = layer[..., top * step : top * step + side, left * step : left * step + side]
            layer = F.pad(layer, (0, side - layer.shape[-1], 0, side - layer.shape[-2]), value=fill)
            return layer.flip(-1) if mirror else layer

        return [crop(layer, 0) for layer in features], crop(labels, VOID)
