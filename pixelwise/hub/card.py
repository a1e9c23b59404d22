"""The model card. It ends with its own checksum, which tells a generated card from one that was edited."""

import hashlib
import re
import string

from huggingface_hub import EvalResult, ModelCardData

from pixelwise.config import Config, Origin, Stage
from pixelwise.downloads import is_repository_name
from pixelwise.models import SPECS

_STAMP = re.compile(
    r"(.*)<!-- Written by pixelwise publish, which leaves an edited card alone\. (\w+) -->\s*", re.DOTALL
)


def is_unedited(card: str) -> bool:
    match = _STAMP.fullmatch(card)
    return match is not None and _digest(match[1]) == match[2]


def write_card(config: Config, repository: str) -> str:
    name = repository.partition("/")[2]
    sections = [
        f"---\n{_metadata(config, name).to_yaml()}\n---",
        f"# {_text(name)}",
        f"A `{config.architecture}` semantic segmentation model for Pixelwise, with {len(config.classes)} classes.",
        *_usage(config, repository),
        *_scores(config),
        *_origin(config),
    ]
    body = "\n\n".join(sections) + "\n\n"
    return f"{body}<!-- Written by pixelwise publish, which leaves an edited card alone. {_digest(body)} -->\n"


def _metadata(config: Config, name: str) -> ModelCardData:
    origin, score = config.origin, config.score
    results = score and [
        EvalResult("image-segmentation", "custom", score.data, "mean_iou", score.miou, dataset_split="val")
    ]
    return ModelCardData(
        pipeline_tag="image-segmentation",
        library_name="pixelwise",
        tags=["semantic-segmentation", config.architecture],
        base_model=origin.base_model if origin and is_repository_name(origin.base_model) else None,
        model_name=name,
        eval_results=results or None,
    )


def _usage(config: Config, repository: str) -> list[str]:
    spec, settings = SPECS[config.architecture], config.preprocessing
    arguments = "".join(f", {key}={value!r}" for key, value in config.options.items())
    sizing = {
        "fit": f"its long side scaled to {settings.size}",
        "squash": f"squashed to {settings.size}x{settings.size}",
        "tiles": f"at its own scale, in tiles of {settings.size}",
    }
    return [
        "## Use",
        "With Pixelwise installed. Give a photo's path in place of the blank image.",
        f'''```python
from PIL import Image
from pixelwise import Segmenter

result = Segmenter.load("{repository}")(Image.new("RGB", (640, 480), "white"))
print(result.mask.shape, [entry.name for entry in result.legend])
```''',
        f"Or as a plain PyTorch module. It takes RGB, {sizing[settings.mode]}, as 0 to 1 normalised with the mean "
        f"{settings.mean} and the deviation {settings.std}.",
        f"""```python
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from {spec.package} import {spec.network}

network = {spec.network}(num_classes={len(config.classes)}{arguments})
{spec.usage(repository)}
network.eval()
```""",
    ]


def _scores(config: Config) -> list[str]:
    score = config.score
    summary = "These weights have not been scored."
    if score:
        aux = "" if score.aux_miou is None else f" (aux head: {score.aux_miou:.1f})"
        summary = (
            f"mIoU {score.miou:.1f}{aux} on {score.photos} validation photos of {_text(score.data)}, at one scale."
        )
    rows = ["| index | class | IoU |", "|---|---|---|"]
    for index, name in enumerate(config.classes):
        iou = score.iou.get(name) if score else None
        rows.append(f"| {index} | {_text(name)} | {'' if iou is None else f'{iou:.1f}'} |")
    return ["## Classes and scores", summary, "\n".join(rows)]


def _origin(config: Config) -> list[str]:
    origin = config.origin
    if origin is None:
        return ["## Origin and terms", "Not recorded: the weights were converted from a bare state dict."]
    teacher, unlabelled = origin.recipe.get("teacher"), origin.recipe.get("unlabelled_photos")
    more = f", which also labelled {_text(str(unlabelled))} other photos" if unlabelled else ""
    before = [photos for photos in dict.fromkeys(map(_photos, origin.earlier)) if photos != _photos(origin)]
    return [
        "## Origin and terms",
        f"Based on {_text(origin.base_model)} (pretraining: {_text(origin.pretraining)}), and trained on "
        f"{_photos(origin)}. The recipe is in `config.json`.",
        *(f"An earlier run trained on {photos}." for photos in before),
        *([f"Distilled from {_text(str(teacher))}{more}."] if teacher else []),
        f"Terms: {_text(origin.terms)}",
    ]


def _photos(origin: Origin | Stage) -> str:
    parts = [
        f"{use.photos} photos of {_text(use.name)}"
        + (f", model-labelled by {_text(use.labelled_by)}" if use.labelled_by else "")
        for use in origin.datasets
    ]
    return "; and ".join(parts) or f"{origin.photos} photos of {_text(origin.data)}"


def _text(value: str) -> str:
    """Users' words, kept from being read as Markdown or HTML."""
    special = set(string.punctuation) - set(",.-/'()=+;?%\"")
    entities = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
    return "".join(entities.get(char, f"\\{char}") if char in special else char for char in " ".join(value.split()))


def _digest(body: str) -> str:
    return hashlib.sha256(body.encode()).hexdigest()[:16]
