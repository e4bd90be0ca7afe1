"""Pixels and downloads, under the same login and ownership rules as the pages."""

import datetime
import tempfile
from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi import Path as InPath

from ui.web.server.callers import caller
from ui.workflow.models import FeedbackFilter
from ui.workflow.workspace import Workspace

_Number = Annotated[int, InPath(ge=0, lt=2**31)]
_FEEDBACK_TYPES = {"csv": "text/csv", "jsonl": "application/jsonl"}


def file_routes(workspace: Workspace, cache: Path) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/images/{study_id}/{index}")
    def image(request: Request, study_id: _Number, index: _Number) -> Response:
        """The store keeps pixels gzipped, so they go out untouched and the browser inflates them."""
        pixels = workspace.reading.pixels(caller(request), study_id, index)
        headers = {"Content-Encoding": "gzip", "X-Rows": str(pixels.rows), "X-Columns": str(pixels.columns)}
        return Response(pixels.gzipped, headers=headers, media_type="application/octet-stream")

    @router.get("/exports/feedback.{format}")
    def feedback(
        request: Request,
        format: Literal["csv", "jsonl"],
        reader: str | None = None,
        since: datetime.date | None = None,
        until: datetime.date | None = None,
        bundle: str | None = None,
    ) -> Response:
        where = FeedbackFilter(reader=reader, since=since, until=until, bundle=bundle)
        with tempfile.TemporaryDirectory(dir=cache) as folder:
            path = Path(folder) / f"feedback.{format}"
            workspace.feedback.export(caller(request), where, path, format=format)
            return _download(path.name, _FEEDBACK_TYPES[format], path.read_bytes())

    return router


def _download(name: str, media_type: str, data: bytes) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return Response(data, headers={"Content-Disposition": disposition}, media_type=media_type)
