"""Serving the page with safe settings."""

import os
import signal
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr
from fastapi import FastAPI
from starlette.middleware import Middleware
from starlette.routing import BaseRoute

from pixelwise.allocator import keep_returning_freed_memory
from pixelwise.errors import PixelwiseError
from pixelwise.inference.pool import Decorator, ModelPool, default_model
from pixelwise.labelling.label_set import LabelSet
from pixelwise.shipped import DEFAULT
from pixelwise.trainer.workshop import Workshop
from pixelwise_app.page import label_routes, limits, theme, widgets
from pixelwise_app.page.guard import Guard
from pixelwise_app.page.label_desk import LabelDesk
from pixelwise_app.page.layout import build_page
from pixelwise_app.page.owner import OwnerOnly, is_private
from pixelwise_app.page.storage import upload_folder

RUNS, LABELS = Path("runs"), Path("labels")


def serve(
    models: Sequence[str] = (),
    host: str | None = None,
    port: int | None = None,
    share: bool = False,
    public: bool = False,
    on_gpu: Decorator | None = None,
    device: str | None = None,
    labels: LabelSet | None = None,
) -> None:
    """Serve the shipped models and ``models``, opening on the first of those, until interrupted.

    On loopback and unless it is ``public``, direct requests from this machine get the owner's page, which also labels,
    trains and offers the runs on disk. Every other request gets a page that was built without those. Given
    ``labels``, the page opens on them, with proposals from the first of ``models`` if there is one.
    """
    is_owners = not public and is_private(host, share)
    if labels and not is_owners:
        raise PixelwiseError("Labelling is only for a page that no other machine can reach; unset GRADIO_SERVER_NAME.")
    pool = ModelPool(on_gpu, device)
    added = [pool.add(model) for model in models]
    default = added[0] if added else default_model()
    api_default = added[0] if added else DEFAULT  # A program's answers must not depend on what was downloaded.
    for name in added:  # A broken checkpoint should stop the launch, and not meet the first visitor.
        _ = pool[name].segmenter
    if on_gpu:  # ZeroGPU wants every network on the GPU at start-up.
        _preload(pool, list(pool.models))
    elif not labels:
        threading.Thread(target=_preload, args=(pool, [default])).start()

    _exit_cleanly_on_signals()
    keep_returning_freed_memory()
    for_visitors = partial(build_page, pool, default, api_default)
    # With _frontend, Gradio gives up if its own page takes 3 seconds to answer, as it can on a busy machine.
    address: dict[str, Any] = {"server_name": host, "server_port": port, "share": share, "_frontend": False}
    with Workshop(RUNS, device) as workshop, upload_folder():
        if not is_owners:
            for_visitors().launch(**address, **launch_options(limits.VISITOR_UPLOAD_BYTES))
            return
        with LabelDesk(LABELS, pool.including(workshop.checkpoints), workshop) as desk:
            if labels:
                desk.use_model(desk.open(labels), next(iter(added), None))
            divert = Middleware(OwnerOnly, for_visitors=lambda: _visitors_app(for_visitors()))
            options = launch_options(limits.ZIP_BYTES, [divert], [label_routes.route(desk)])
            build_page(desk.pool, default, api_default, desk).launch(**address, **options)


def launch_options(
    upload_bytes: int, middleware: Sequence[Middleware] = (), routes: Sequence[BaseRoute] = ()
) -> dict[str, Any]:
    return {
        "max_file_size": upload_bytes,
        "app_kwargs": {"middleware": [*middleware, Middleware(Guard)], "routes": [*routes, *widgets.routes()]},
        "theme": theme.build(),
        "head": widgets.head(),
        "favicon_path": str(widgets.STATIC / "logo.svg"),
        "footer_links": ["settings"],
        "enable_monitoring": False,
        "run_history": False,
        "mcp_server": False,
        "ssr_mode": False,
        "show_error": False,
    }


def _visitors_app(page: gr.Blocks) -> FastAPI:
    return gr.mount_gradio_app(FastAPI(openapi_url=None), page, "/", **launch_options(limits.VISITOR_UPLOAD_BYTES))


def _preload(pool: ModelPool, names: list[str]) -> None:
    for name in names:
        with suppress(PixelwiseError):  # Whoever picks that model is told why.
            _ = pool[name].segmenter


def _exit_cleanly_on_signals() -> None:
    """Treat a kill, or the closing of the terminal, like Ctrl-C, so that visitors' files are deleted then too."""
    names = ("SIGTERM", "SIGHUP") if os.name == "posix" else ("SIGTERM", "SIGBREAK")
    numbers = [getattr(signal, name) for name in names]

    def interrupt(*_: object) -> None:
        for number in numbers:  # A closing terminal signals twice, and the second must not cut the cleaning short.
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    if threading.current_thread() is threading.main_thread():
        for number in numbers:
            if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
                signal.signal(number, interrupt)
