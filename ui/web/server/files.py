"""Pixels and downloads, under the same login and ownership rules as the pages."""

import datetime
import io
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response

from ui.web.server.callers import caller
from ui.workflow.exports import ExportFormat, Exports
from ui.workflow.feedback.export import Format, Per
from ui.workflow.reader_study.report import report as reader_study_report
from ui.workflow.reader_study.service import Standard
from ui.workflow.values import FeedbackFilter
from ui.workflow.workspace import Workspace

_FEEDBACK_TYPES = {"csv": "text/csv", "jsonl": "application/jsonl", "json": "application/json"}


def file_routes(workspace: Workspace) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/images/{study_id}/{index}")
    def image(request: Request, study_id: int, index: int) -> Response:
        """The store keeps pixels gzipped, so they go out untouched and the browser inflates them."""
        pixels = workspace.reading.pixels(caller(request), study_id, index)
        headers = {"Content-Encoding": "gzip", "X-Rows": str(pixels.rows), "X-Columns": str(pixels.columns)}
        return Response(pixels.gzipped, headers=headers, media_type="application/octet-stream")

    @router.get("/exports/feedback.{format}")
    def feedback(
        request: Request,
        format: Format,
        reader: str | None = None,
        since: datetime.date | None = None,
        until: datetime.date | None = None,
        bundle: str | None = None,
        drafters: Annotated[tuple[str, ...], Query()] = (),
        per: Per = "review",
        identifiers: bool = False,
    ) -> Response:
        where = FeedbackFilter(reader=reader, since=since, until=until, bundle=bundle, drafters=drafters)
        text = io.StringIO(newline="")
        workspace.feedback.export(
            caller(request), where, text, format=format, per=per, identifiers=identifiers
        )
        name = "feedback" if per == "review" else f"feedback-per-{per}"
        return _download(f"{name}.{format}", _FEEDBACK_TYPES[format], text.getvalue().encode())

    @router.get("/exports/reader-study-{number}.html")
    def reader_study(request: Request, number: int, standard: Standard | None = None) -> Response:
        page = reader_study_report(workspace.reader_studies.analyse(caller(request), number, standard))
        return _download(f"reader-study-{number}.html", "text/html", page.encode())

    @router.get("/exports/{study_id}/{format}")
    def report(request: Request, study_id: int, format: ExportFormat) -> Response:
        export = Exports(workspace).export(caller(request), study_id, format)
        return _download(export.file_name, export.media_type, export.data)

    return router


def _download(name: str, media_type: str, data: bytes) -> Response:
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return Response(data, headers={"Content-Disposition": disposition}, media_type=media_type)
