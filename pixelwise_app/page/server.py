"""Putting the page together, and serving it with safe settings."""

import os
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import gradio as gr
from starlette.middleware import Middleware

from pixelwise.errors import PixelwiseError
from pixelwise.shelf import Decorator, Shelf, best_at_hand
from pixelwise_app.page import api, downloads, explore, limits, many, segment, teach
from pixelwise_app.page.guard import Guard
from pixelwise_app.page.views import Views

_SWEEP_SECONDS = 60


def is_private(host: str | None, share: bool) -> bool:
    """Whether only this machine can reach the page."""
    hosted = any(os.getenv(name) for name in ("SPACE_ID", "GRADIO_ROOT_PATH")) or os.getenv("SYSTEM") == "spaces"
    loopback = (host or os.getenv("GRADIO_SERVER_NAME", "127.0.0.1")) in ("127.0.0.1", "localhost", "::1", "[::1]")
    return loopback and not share and not hosted


def build_page(shelf: Shelf, default: str, api_default: str, training: bool) -> gr.Blocks:
    views = Views(shelf)
    kept = _SWEEP_SECONDS, 60 * limits.KEPT_MINUTES - _SWEEP_SECONDS
    with gr.Blocks(title="Pixelwise", analytics_enabled=False, delete_cache=kept) as page:
        gr.HTML('<h1>Pixelwise</h1><p class="hint">Every pixel of your photo, labelled by PSPNet or FCN.</p>')
        with gr.Tab("Segment"):
            controls = segment.build(views, default)
            with controls.tools:
                downloads.build(views, controls)
            explore.build(views, controls)
        with gr.Tab("Many photos"):
            picker = many.build(shelf, default)
        if training:
            with gr.Tab("Teach it"):
                teach.build(shelf, page, [controls.model, picker])
        segment.footnote()
        api.build(shelf, api_default)
    return page.queue(max_size=limits.QUEUE_LENGTH, api_open=False)


def launch_options(training: bool) -> dict[str, Any]:
    return {
        "max_file_size": limits.ZIP_BYTES if training else limits.PHOTO_BYTES,
        "app_kwargs": {"middleware": [Middleware(Guard)]},
        "css_paths": Path(__file__).with_name("style.css"),
        "head_paths": Path(__file__).with_name("head.html"),
        "footer_links": ["api", "settings"],
        "state_session_capacity": 200,
        "enable_monitoring": False,
        "run_history": False,
        "mcp_server": False,
        "ssr_mode": False,
    }


def serve(
    models: Sequence[str] = (),
    host: str | None = None,
    port: int | None = None,
    share: bool = False,
    public: bool = False,
    on_gpu: Decorator | None = None,
) -> None:
    """Serve the shipped models and ``models``, opening on the first of those, until interrupted."""
    shelf = Shelf(on_gpu)
    added = [shelf.add(model) for model in models]
    default = added[0] if added else best_at_hand()
    api_default = added[0] if added else "pspnet"  # A program's answers must not depend on what was downloaded.
    for name in added:  # A broken checkpoint should stop the launch, and not meet the first visitor.
        _ = shelf[name].segmenter
    if on_gpu:  # ZeroGPU wants every network on the GPU at start-up.
        _preload(shelf, list(shelf.models))
    else:
        threading.Thread(target=_preload, args=(shelf, [default])).start()
    training = is_private(host, share) and not public
    with tempfile.TemporaryDirectory(prefix="pixelwise-page-") as folder:
        os.environ.setdefault("GRADIO_TEMP_DIR", folder)  # Readable by this user alone, and gone on exit.
        page = build_page(shelf, default, api_default, training)
        page.launch(server_name=host, server_port=port, share=share, **launch_options(training))


def _preload(shelf: Shelf, names: list[str]) -> None:
    for name in names:
        with suppress(PixelwiseError):  # Whoever picks that model is told why.
            _ = shelf[name].segmenter
