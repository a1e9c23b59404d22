"""Compiled networks on disk. Each file starts with its own checksum, so that damage is noticed."""

import hashlib
import os
import zlib
from contextlib import suppress
from pathlib import Path

import openvino as ov
import platformdirs

from pixelwise import files

_KEPT = 12
_CHECKSUM_BYTES = 4


def cache_folder() -> Path:
    return Path(os.getenv("PIXELWISE_CACHE") or platformdirs.user_cache_path("pixelwise"))


def read(key: str) -> ov.Tensor | None:
    """What was stored under ``key``, or None if it is missing or damaged. OpenVINO uses a tensor without copying it."""
    with suppress(OSError), _path(key).open("rb") as file:
        checksum = file.read(_CHECKSUM_BYTES)
        content = ov.Tensor(ov.Type.u8, [os.fstat(file.fileno()).st_size - len(checksum)])
        file.readinto(content.data)
        if _checksum(content.data) == checksum:
            with suppress(OSError):
                _path(key).touch()
            return content
    return None


def write(key: str, content: bytes) -> None:
    """Store ``content`` and drop the least recently used. A read-only or full disk only makes the next load slower."""
    with suppress(OSError):
        with files.replacing(_path(key), durable=False) as file:
            file.writelines([_checksum(content), content])
        for path in sorted(cache_folder().glob("*.compiled"), key=os.path.getmtime)[:-_KEPT]:
            path.unlink()


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES)


def _path(key: str) -> Path:
    return cache_folder() / f"{hashlib.sha256(key.encode()).hexdigest()}.compiled"
