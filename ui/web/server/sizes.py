"""How much one request may carry."""

from starlette.datastructures import Headers
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from ui.web.server.api import DRAFT_ROUTE
from ui.web.server.uploads import UPLOAD_ROUTE

_MIB = 2**20
_MAX_UPLOAD_BYTES = 2048 * _MIB
_MAX_DEMO_UPLOAD_BYTES = 64 * _MIB
_MAX_OTHER_BYTES = 8 * _MIB


def max_upload_bytes(*, demo: bool) -> int:
    return _MAX_DEMO_UPLOAD_BYTES if demo else _MAX_UPLOAD_BYTES


class BodyLimit:
    """ASGI middleware. A declared length is refused unread; any other body is counted as it arrives."""

    def __init__(self, app: ASGIApp, upload_bytes: int) -> None:
        self._app = app
        self._upload_bytes = upload_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        limit = self._upload_bytes if scope["path"] in (UPLOAD_ROUTE, DRAFT_ROUTE) else _MAX_OTHER_BYTES
        app: ASGIApp = RequestBodyLimitMiddleware(self._app, limit)
        if int(Headers(scope=scope).get("content-length", 0)) > limit:
            app = JSONResponse({"detail": f"One request may carry at most {limit // _MIB} MiB."}, 413)
        return await app(scope, receive, send)
