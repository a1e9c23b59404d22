"""The one kind of error that is the user's to fix."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class PixelwiseError(ValueError):
    """Bad input. The message is a sentence that names the cause, fit to show without a traceback."""


def first_fault(error: "ValidationError") -> str:
    """The first thing that pydantic objected to, as a clause."""
    fault = error.errors()[0]
    where = ".".join(map(str, fault["loc"]))
    message = fault["msg"].removeprefix("Value error, ")
    return f"{where}: {message}" if where else message
