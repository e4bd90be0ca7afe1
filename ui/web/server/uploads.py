"""Uploaded files, from their arrival until they have been read.

This stands in for Gradio's upload route, which names folders by content: two readers who sent
the same file would share one copy, and the first to finish would delete the other's.
"""

import hmac
import re
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from fastapi import APIRouter, Request, Response, UploadFile
from gradio.utils import get_upload_folder
from starlette.exceptions import HTTPException

from storage.scratch import WAITING
from suremed.domain.errors import InputError, SuremedError
from ui.web.server.callers import caller
from ui.workflow.rations import Ration

UPLOAD_ROUTE = "/gradio_api/upload"
_MAX_NAME_BYTES = 200
_MAX_DEPTH = 8


@contextmanager
def uploaded(files: str | Sequence[str] | None) -> Iterator[list[Path]]:
    """The paths behind a `gr.File` value. On exit they are deleted, with all that came with them."""
    paths = [Path(file) for file in ([files] if isinstance(files, str) else files or [])]
    cache = Path(get_upload_folder())
    if not all(is_upload(path, cache) for path in paths):
        raise InputError("upload", "these files were not uploaded here")
    batches = {cache / path.relative_to(cache).parts[0] for path in paths}
    for batch in batches:
        batch.with_suffix(WAITING).unlink(missing_ok=True)
    try:
        for path in paths:
            if not path.is_file():
                raise InputError(path.name, "this upload has expired or was already read; choose it again")
        yield paths
    finally:
        for batch in batches:
            shutil.rmtree(batch, ignore_errors=True)


def as_chosen(paths: Sequence[Path]) -> list[Path]:
    """The files and folders that the sender chose, from the uploaded files in them."""
    cache = Path(get_upload_folder())
    return list(dict.fromkeys(cache.joinpath(*path.relative_to(cache).parts[:2]) for path in paths))


def is_upload(path: Path, cache: Path) -> bool:
    return ".." not in path.parts and cache in path.parent.parents


def save(files: Sequence[UploadFile], batch: Path) -> list[Path]:
    """Write files into a folder, keeping the sender's subfolders: they tell pictures' patients apart."""
    paths = []
    for file in files:
        path = batch / _relative_path(file.filename or "")
        if path.exists() or any(parent.is_file() for parent in path.parents):
            path = batch / secrets.token_hex(4) / path.name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as copy:
                shutil.copyfileobj(file.file, copy)
        except OSError as error:
            shutil.rmtree(batch, ignore_errors=True)
            raise SuremedError(
                f"{path.name}: the server could not keep the upload ({error.strerror})"
            ) from error
        paths.append(path)
    return paths


def _relative_path(sent: str) -> Path:
    """The end of the sender's path, in names that are safe on every platform and lead only downwards."""
    parts = re.split(r"[/\\]", re.sub(r'[<>:"|?*\x00-\x1f]', "_", sent))
    parts = [part.encode()[-_MAX_NAME_BYTES:].decode(errors="ignore").rstrip(". ") for part in parts]
    return Path(*[part for part in parts if part][-_MAX_DEPTH:] or ["upload"])


def upload_routes(cache: Path, *, demo: bool) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    # These bound the disk that a demo's unread uploads can take, even if a visitor drops the cookie.
    each_visitor, all_visitors = Ration("40/hour"), Ration("300/hour")
    secret = secrets.token_bytes()

    @router.post(UPLOAD_ROUTE)
    def upload(request: Request, files: list[UploadFile], upload_id: str = "") -> list[Path]:
        """A page sends a large folder in several requests with one `upload_id`. They share a batch."""
        reader = caller(request)
        if demo and not (each_visitor.take(reader.owner) and all_visitors.take()):
            raise HTTPException(429, "The demo has taken all the uploads it can for now. Try again later.")
        name = hmac.digest(secret, f"{reader} {upload_id or secrets.token_hex()}".encode(), "sha256")
        batch = cache / name.hex()[:16]
        paths = save(files, batch)
        batch.with_suffix(WAITING).touch()
        return paths

    @router.get(f"{UPLOAD_ROUTE}_progress")
    def progress() -> Response:
        """204 tells the page's event source that there is nothing to follow."""
        return Response(status_code=204)

    return router
