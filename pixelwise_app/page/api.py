"""``/segment``, for programs."""

from typing import Any

import gradio as gr

from pixelwise import outputs, tables
from pixelwise.shelf import Shelf
from pixelwise_app.page.uploads import NETWORK_EVENT, Upload, as_jpeg, new_file, told, uploaded
from pixelwise_app.page.views import look


def build(shelf: Shelf, default: str) -> None:
    @told()
    def segment(photo: Upload, model: str) -> tuple[dict[str, Any], str, str, str | None]:
        """Segment a photo.

        Returns both heads' legends, the main head's mask as a palette PNG at the photo's size, and each head's
        overlay at screen size.
        """
        view = look(shelf, uploaded(photo), model)
        legends = {"model": model, **tables.legends(view.result), "width": view.size[0], "height": view.size[1]}
        mask = outputs.save_mask(view.full_size().main, new_file("mask.png"))
        main, *aux = (as_jpeg(view.draw(head)) for head in view.result.heads)
        return legends, str(mask), main, aux[0] if aux else None

    with gr.Row(visible=False):
        inputs = [gr.File(label="photo"), gr.Textbox(default, label="model")]
        results = [gr.JSON(label="legends"), *(gr.File(label=name) for name in ("mask", "overlay", "aux_overlay"))]
        options = {**NETWORK_EVENT, "api_visibility": "public"}
        gr.Button().click(segment, inputs, results, api_name="segment", **options)
