"""The Label tab's requests. They go past Gradio's queue, which would take longer than a click does."""

import json
from typing import Any, Literal

from pydantic import Field
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from pixelwise.config import Record
from pixelwise.errors import PixelwiseError
from pixelwise.labelling.edits import Edit, Prompt
from pixelwise_app.page import limits
from pixelwise_app.page.data_form import in_page_words
from pixelwise_app.page.label_desk import LabelDesk, Reply
from pixelwise_app.page.uploads import parsed

PATH = "/pixelwise-label"


class Ask(Record):
    action: Literal[
        "state", "take", "reopen", "close", "lists", "next", "photo", "draft", "outline", "edit", "proposal",
        "model", "addClass", "renameClass", "removeClass", "train", "stop",
    ]  # fmt: skip
    folder: str | None = None
    """The set that the window has on show."""
    name: str = ""
    """Of a photo, a class, a model or a set."""
    to: str = ""
    edit: Edit | None = None
    uploads: list[dict[str, Any]] = Field(default_factory=list, max_length=limits.LABELLING_UPLOADS)


def route(desk: LabelDesk) -> Route:
    """Every reply has the desk's ``state``, and an ``error`` if the request was refused."""

    def answer(content: object) -> Response:
        try:
            reply = _perform(desk, parsed(Ask, content))
        except PixelwiseError as error:
            reply = {"error": in_page_words(error)}
        except OSError as error:
            reply = {"error": f"That could not be done: {error.strerror or error}."}
        return Response(json.dumps({**reply, "state": desk.state()}), media_type="application/json")

    async def endpoint(request: Request) -> Response:
        try:
            content = await request.json()
        except ValueError:
            content = None
        return await run_in_threadpool(answer, content)

    return Route(PATH, endpoint, methods=["POST"])


def _perform(desk: LabelDesk, ask: Ask) -> Reply:
    match ask.action:
        case "state":
            pass
        case "take":
            desk.take(ask.uploads, ask.folder)
        case "reopen":
            desk.reopen(ask.name)
        case _:
            return _perform_on_set(desk, ask)
    return {}


def _perform_on_set(desk: LabelDesk, ask: Ask) -> Reply:
    editor = desk.editor_of(ask.folder or "")
    match ask.action:
        case "lists":
            return desk.lists(editor)
        case "next":
            return {"name": editor.assistant.least_sure()}
        case "photo":
            return desk.photo(editor, ask.name)
        case "draft":
            return desk.draft(editor.draft(ask.name))
        case "outline" if isinstance(ask.edit, Prompt):
            return {"contours": [points.tolist() for points in editor.outline(ask.name, ask.edit).contours()]}
        case "edit" if ask.edit:
            return desk.draft(editor.apply(ask.name, ask.edit))
        case "proposal":
            return desk.proposal(editor, ask.name)
        case "model":
            desk.use_model(editor, ask.name or None)
        case "addClass":
            editor.add_class(ask.name)
        case "renameClass":
            editor.rename_class(ask.name, ask.to)
        case "removeClass":
            editor.remove_class(ask.name)
        case "train":
            desk.train(editor)
        case "stop":
            desk.stop_training()
        case "close":
            desk.close()
    return {}
