"""Uploaded files, from their arrival until they have been read.

This stands in for Gradio's upload route, which names folders by content: two readers who sent
the same file would share one copy, and the first to finish would delete the other's.
"""

import re
import secrets
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from fastapi import APIRouter, Request, Response, UploadFile
from gradio.utils import get_upload_folder
from limits import RateLimitItemPerHour
from limits.storage import MemoryStorage
from limits.strategies import MovingWindowRateLimiter
from starlette.exceptions import HTTPException

from suremed.errors import InputError
from ui.web.server.callers import caller

UPLOAD_ROUTE = "/gradio_api/upload"
UNREAD_SECONDS = 3600
_MAX_NAME_BYTES = 200
_DEMO_PER_VISITOR = RateLimitItemPerHour(40)
_DEMO_OVERALL = RateLimitItemPerHour(300)
"""Bounds the disk that unread uploads can take, since a visitor can drop the cookie."""


@contextmanager
def uploaded(files: str | Sequence[str] | None) -> Iterator[list[Path]]:
    """The paths behind a `gr.File` value. They are deleted on exit, whatever happened."""
    paths = [Path(file) for file in ([files] if isinstance(files, str) else files or [])]
    cache = Path(get_upload_folder())
    if any(path.parent.parent != cache for path in paths):
        raise InputError("upload", "these files were not uploaded here")
    try:
        for path in paths:
            if not path.is_file():
                raise InputError(path.name, "this upload has expired or was already read; choose it again")
        yield paths
    finally:
        for path in paths:
            shutil.rmtree(path.parent, ignore_errors=True)


def save(file: UploadFile, cache: Path) -> str:
    """Keep one upload under its own name, in a folder that nobody can guess."""
    folder = cache / secrets.token_hex(16)
    folder.mkdir()
    path = folder / _file_name(file.filename or "")
    with path.open("wb") as copy:
        shutil.copyfileobj(file.file, copy)
    return str(path)


def _file_name(sent: str) -> str:
    """The last part of the sender's path, made safe on every platform and cut from the front."""
    name = re.sub(r'[<>:"|?*\x00-\x1f]', "_", re.split(r"[/\\]", sent)[-1])
    return name.encode()[-_MAX_NAME_BYTES:].decode(errors="ignore").rstrip(". ") or "upload"


def as_sent(text: str) -> str:
    """A message or name with each upload called as its sender called it, not by its place in the cache."""
    return re.sub(re.escape(get_upload_folder()) + r"[/\\][0-9a-f]{32}[/\\]", "", text)


def sweep(cache: Path) -> None:
    """Delete the uploads that nobody read in time."""
    for entry in cache.iterdir():
        with suppress(OSError):  # Being read and deleted just now, or left for the next sweep.
            if time.time() - entry.stat().st_mtime > UNREAD_SECONDS:
                (shutil.rmtree if entry.is_dir() else Path.unlink)(entry)


def upload_routes(cache: Path, *, demo: bool) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    limiter = MovingWindowRateLimiter(MemoryStorage())

    @router.post(UPLOAD_ROUTE)
    def upload(request: Request, files: list[UploadFile]) -> list[str]:
        visitor = caller(request).name
        if demo and not (limiter.hit(_DEMO_PER_VISITOR, visitor) and limiter.hit(_DEMO_OVERALL)):
            raise HTTPException(429, "The demo has taken all the uploads it can for now. Try again later.")
        return [save(file, cache) for file in files]

    @router.get(f"{UPLOAD_ROUTE}_progress")
    def progress() -> Response:
        """204 tells the page's event source that there is nothing to follow."""
        return Response(status_code=204)

    return router
