"""The config and the weights that a run starts from."""

from dataclasses import dataclass, field, replace

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from pixelwise.checkpoints import SHIPPED, Checkpoint, open_checkpoint
from pixelwise.config import Config, Preprocessing
from pixelwise.eager import Normalise
from pixelwise.errors import PixelwiseError
from pixelwise.models import ARCHITECTURES, Network, build_network
from pixelwise.photos import load_photo
from training.dataset import Dataset
from training.recipe import Recipe
from training.run_folder import State

_DEFAULT_SIZE = 475
_SIZES_BEFORE_0_3 = {"pspnet": 475, "fcn": 320, "pspnet-dinov2": 504}


@dataclass(frozen=True)
class Start:
    config: Config
    network: Network
    base_model: str
    pretraining: str
    knows_classes: bool
    """Whether the weights already predict this data set's classes."""
    kept: dict[str, Tensor] = field(default_factory=dict)
    """With ``keep_start``, the first weights."""


def architecture_of(model: str) -> str:
    return model if model in ARCHITECTURES else open_checkpoint(model).config.architecture


def load_start(model: str, dataset: Dataset, recipe: Recipe, state: State | None = None) -> Start:
    """To resume, the network is built as ``state`` says, for its weights to be loaded into."""
    torch.manual_seed(recipe.seed)
    start = (_from_backbone if recipe.start == "backbone" else _from_model)(model, dataset, recipe)
    first = start.network.state_dict() if recipe.keep_start else {}
    start = replace(start, kept={key: tensor.clone() for key, tensor in first.items() if tensor.is_floating_point()})
    if state is None:
        return start
    config = state.config
    if config is None:  # Saved before 0.3.0, which replaced the shipped weights.
        if model not in SHIPPED or recipe.start == "backbone":
            return start
        preprocessing = start.config.preprocessing.replace(size=recipe.size or _SIZES_BEFORE_0_3[model])
        config = start.config.replace(options=recipe.options, preprocessing=preprocessing)
    return replace(start, config=config, network=build_network(config), kept=state.kept)


def sample_pixels(dataset: Dataset, side: int = 224) -> Tensor:
    """A few training photos, N x side x side x 3, to measure activations on."""
    samples = dataset.train[:: max(1, len(dataset.train) // 8)][:8]
    images = [
        load_photo(sample.photo, side).image.resize((side, side), Image.Resampling.BILINEAR) for sample in samples
    ]
    return torch.from_numpy(np.stack([np.asarray(image) for image in images]))


def _from_backbone(model: str, dataset: Dataset, recipe: Recipe) -> Start:
    if model not in ARCHITECTURES:
        raise PixelwiseError(f'With start = "backbone" the model must be one of {", ".join(ARCHITECTURES)}.')
    if recipe.refit_steps and model != "pspnet":
        raise PixelwiseError(f"Only pspnet has dilations to refit, so {model}'s recipe cannot have refit_steps.")
    preprocessing = Preprocessing(mode=recipe.mode or "fit", size=recipe.size or _DEFAULT_SIZE)
    config = Config(
        architecture=model,
        options=recipe.options,
        classes=dataset.classes,
        colours=dataset.colours,
        preprocessing=preprocessing,
    )
    network, backbone = build_network(config), ARCHITECTURES[model].backbone
    backbone.start(network, Normalise(preprocessing)(sample_pixels(dataset)))
    return Start(config, network, backbone.repository, backbone.pretraining, knows_classes=False)


def _from_model(model: str, dataset: Dataset, recipe: Recipe) -> Start:
    checkpoint = open_checkpoint(model)
    options = checkpoint.config.options | recipe.options
    if isinstance(tuned := checkpoint.config.options.get("tuned"), int) and options["tuned"] in range(tuned):
        options["tuned"] = tuned  # A block that has been tuned can no longer come from the download.
    old = checkpoint.config.replace(options=options)
    network = checkpoint.network()
    if old.options != checkpoint.config.options:
        network = _rebuilt(network, old)
    config = Config(
        architecture=old.architecture,
        options=old.options,
        classes=dataset.classes,
        colours=dataset.colours,
        preprocessing=old.preprocessing.replace(
            mode=recipe.mode or old.preprocessing.mode, size=recipe.size or old.preprocessing.size
        ),
    )
    knows_classes = dataset.same_classes(old.classes)
    if not knows_classes:
        for classifier in network.parts()["classifiers"]:
            assert isinstance(classifier, nn.Conv2d)
            classifier.out_channels = len(config.classes)
            weight = torch.empty(classifier.out_channels, classifier.in_channels, 1, 1)
            classifier.weight = nn.Parameter(nn.init.xavier_normal_(weight))
            classifier.bias = nn.Parameter(torch.zeros(classifier.out_channels))
    return Start(config, network, *_lineage(checkpoint), knows_classes)


def _rebuilt(network: Network, config: Config) -> Network:
    """The same weights in a network with other options, which must have a place for each of them."""
    state, rebuilt = network.state_dict(), build_network(config)
    places = rebuilt.state_dict()
    if any(key not in places or places[key].shape != tensor.shape for key, tensor in state.items()):
        raise PixelwiseError(f'The options {config.options} do not fit these weights; set start = "backbone".')
    rebuilt.load_state_dict(places | state)
    return rebuilt.eval()


def _lineage(checkpoint: Checkpoint) -> tuple[str, str]:
    if origin := checkpoint.config.origin:
        earlier = origin.pretraining.removesuffix(f", then {origin.data}")
        return origin.base_model, f"{earlier}, then {origin.data}"
    return checkpoint.weights.name, "not recorded"
