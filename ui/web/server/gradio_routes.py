"""Only the part of Gradio that the pages use.

Gradio also serves cached files to anyone who knows their address, fetches remote URLs, and writes
session state to disk for deep links. Listing what is open keeps those closed, and whatever a
later release adds.
"""

import json
import re
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from ui.web.server.uploads import is_upload

_OPEN = re.compile(
    r"/(|config/?|theme\.css|favicon\.ico|manifest\.json|robots\.txt|pwa_icon(/\d+)?|(assets|static|svelte)/.+)"
    r"|/gradio_api/(info|app_id|queue/join|queue/data|heartbeat/\w+|run/\w+|component_server|cancel|reset)/?"
)


class OnlyWhatPagesUse:
    """ASGI middleware for the mounted Gradio app."""

    def __init__(self, app: ASGIApp, cache: Path) -> None:
        self._app = app
        self._cache = cache
        self._checking_files = BaseHTTPMiddleware(app, self._check_files)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app: ASGIApp
        if scope["type"] != "http":
            app = self._app
        elif not _OPEN.fullmatch(scope["path"]):
            app = JSONResponse({"detail": "This route is closed."}, 403)
        else:
            app = self._checking_files if scope["method"] == "POST" else self._app
        await app(scope, receive, send)

    async def _check_files(
        self, request: Request, call_next: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        """An event names its files by path, and Gradio would download a path that is a URL."""
        try:
            json.loads(await request.body(), object_hook=self._only_uploads)
        except (ValueError, RecursionError):
            return JSONResponse({"detail": "An event is JSON, and names only uploaded files."}, 400)
        return await call_next(request)

    def _only_uploads(self, value: dict[str, Any]) -> dict[str, Any]:
        if isinstance(value.get("path"), str) and not is_upload(Path(value["path"]), self._cache):
            raise ValueError("not an upload")
        return value
