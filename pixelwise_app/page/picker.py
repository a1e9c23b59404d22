"""Choosing a model: each with a readable name, its score and its speed."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import gradio as gr

from pixelwise.inference.pool import FAST, Model, ModelPool
from pixelwise.models import SPECS
from pixelwise.shipped import SHIPPED
from pixelwise_app.page.uploads import EVENT

_FOLLOWS_POOL = "follows-pool"


@dataclass(frozen=True)
class Picker:
    """A choice of the pool's models, and the switch for their fast setting."""

    pool: ModelPool
    model: gr.Radio
    fast: gr.Checkbox

    @property
    def inputs(self) -> list[Any]:
        """The components whose values ``name`` takes."""
        return [self.model, self.fast]

    @property
    def changes(self) -> list[Any]:
        return [self.model.change, self.fast.change]

    def name(self, model: str, fast: object) -> str:
        """What the pool calls that choice. A model without a fast setting runs as it is."""
        return f"{model}{FAST}" if fast is True and f"{model}{FAST}" in self.pool.models else model


def build(pool: ModelPool, default: str, elem_id: str) -> Picker:
    looks = ["cards", _FOLLOWS_POOL]
    model = gr.Radio(choices(pool), value=default, label="Model", elem_id=elem_id, elem_classes=looks)
    fast = gr.Checkbox(label="Fast: a quicker PSPNet, with coarser edges", elem_id=f"{elem_id}-fast")
    return Picker(pool, model, fast)


def keep_current(pool: ModelPool, page: gr.Blocks, triggers: Sequence[Callable[..., Any]]) -> None:
    """At each of ``triggers``, give every picker on the page the models that the pool has then."""
    radios = (block for block in page.blocks.values() if isinstance(block, gr.Radio))
    pickers = [radio for radio in radios if _FOLLOWS_POOL in (radio.elem_classes or ())]

    def refresh() -> dict[gr.Radio, Any]:
        current = choices(pool)
        return {picker: gr.update(choices=current) for picker in pickers}

    gr.on(list(triggers), refresh, None, pickers, show_progress="hidden", trigger_mode="always_last", **EVENT)


def choices(pool: ModelPool, names: Iterable[str] | None = None) -> list[tuple[str, str]]:
    models = pool.models
    return [
        (f"{title(name, models[name])}\n{_facts(models[name])}", name)
        for name in names or models
        if not models[name].fast
    ]


def title(name: str, model: Model) -> str:
    own = name.removesuffix(FAST) if model.fast else name
    return (_architecture(model) if model.source in SHIPPED else own) + (", fast" if model.fast else "")


def score(model: Model) -> str:
    if model.fast:
        return "coarser edges"
    return f"{model.config.score.miou:.1f} mIoU" if model.config.score else "not scored"


def _architecture(model: Model) -> str:
    return SPECS[model.config.architecture].title or model.config.architecture


def _facts(model: Model) -> str:
    spec = SPECS[model.config.architecture]
    speed = f"{model.seconds:.2f} s a photo" if model.seconds else spec.speed
    facts = [score(model), speed, "downloads its backbone" if _must_download(model) else ""]
    return " · ".join(filter(None, facts))


def _must_download(model: Model) -> bool:
    spec = SPECS[model.config.architecture]
    return bool(spec.downloads_backbone and spec.backbone and not model.seconds and not spec.backbone.downloaded)
