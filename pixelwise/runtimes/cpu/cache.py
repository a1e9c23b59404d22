"""Compiled networks on disk. Each file starts with its own checksum, so that damage is noticed."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

import openvino as ov
import platformdirs

from pixelwise import files

_KEPT = 12
_DIGEST_BYTES = 32


def cache_folder() -> Path:
    return Path(os.getenv("PIXELWISE_CACHE") or platformdirs.user_cache_path("pixelwise"))


def read(key: str) -> ov.Tensor | None:
    """What was stored under ``key``, or None if it is missing or damaged. OpenVINO uses a tensor without copying it."""
    with suppress(OSError), _path(key).open("rb") as file:
        digest = file.read(_DIGEST_BYTES)
        content = ov.Tensor(ov.Type.u8, [os.fstat(file.fileno()).st_size - len(digest)])
        file.readinto(content.data)
        if hashlib.sha256(content.data).digest() == digest:
            with suppress(OSError):
                _path(key).touch()
            return content
    return None


def write(key: str, content: bytes) -> None:
    """Store ``content`` and drop the least recently used. A read-only or full disk only makes the next load slower."""
    with suppress(OSError):
        with files.replacing(_path(key), durable=False) as file:
            file.writelines([hashlib.sha256(content).digest(), content])
        for path in sorted(cache_folder().glob("*.compiled"), key=os.path.getmtime)[:-_KEPT]:
            path.unlink()


def _path(key: str) -> Path:
    return cache_folder() / f"{hashlib.sha256(key.encode()).hexdigest()}.compiled"
