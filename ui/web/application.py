"""The whole web application: the gate, then our own routes, then the Gradio pages."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import gradio as gr
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.middleware import Middleware

from storage.scratch import discard_waiting
from suremed.domain.errors import InputError, SuremedError
from ui.web.look import STATIC, launch_options
from ui.web.pages import build_pages
from ui.web.server.api import api_routes
from ui.web.server.files import file_routes
from ui.web.server.gate import STATIC_ROUTE, Gate
from ui.web.server.gradio_routes import OnlyWhatPagesUse
from ui.web.server.login_page import login_routes
from ui.web.server.logins import Logins
from ui.web.server.sizes import BodyLimit, max_upload_bytes
from ui.web.server.uploads import upload_routes
from ui.workflow.errors import NotFound, RateLimited
from ui.workflow.workspace import Workspace

_SWEEP_SECONDS = 300
_UNREAD_SECONDS = 3600
_COOKIE_CHECK = Path(__file__).parent / "server" / "templates" / "cookie_check.html"
_NO_TELEMETRY: Any = dict.fromkeys(("tracing", "metrics", "logs", "auto_configure"), False)
_STATUS = {NotFound: 404, RateLimited: 429, InputError: 422}
"""Any other SuremedError is the server's trouble, such as a missing model or a locked database."""


def create_app(workspace: Workspace, cache: Path, logins: Logins) -> FastAPI:
    """`cache` holds uploads until they are read. Gradio allows one such folder in a process."""
    settings = workspace.settings
    upload_bytes = max_upload_bytes(demo=settings.demo)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        sweeper = asyncio.create_task(_keep_sweeping(cache))
        yield
        sweeper.cancel()

    app = FastAPI(
        title="SURE-Med",
        version=version("suremed"),
        openapi_url="/api/v1/openapi.json",
        docs_url=None,  # The interactive pages load their scripts from a CDN.
        redoc_url=None,
        telemetry=_NO_TELEMETRY,
        lifespan=lifespan,
        middleware=[Middleware(Gate, settings, logins), Middleware(BodyLimit, upload_bytes)],
        exception_handlers={SuremedError: _expected, RequestValidationError: _malformed},
    )
    if not settings.demo:
        app.include_router(login_routes(logins, settings.reader))
    app.include_router(api_routes(workspace, cache))
    app.include_router(file_routes(workspace))
    app.include_router(upload_routes(cache, demo=settings.demo))
    app.mount(STATIC_ROUTE, StaticFiles(directory=STATIC))
    _mount_pages(app, workspace, cache, upload_bytes)
    return app


def _mount_pages(app: FastAPI, workspace: Workspace, cache: Path, upload_bytes: int) -> None:
    os.environ["GRADIO_TEMP_DIR"] = str(cache)
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"
    pages = build_pages(workspace)
    pages.space_id = None  # With it, the page asks huggingface.co for a header to show.
    gr.mount_gradio_app(
        app,
        pages,
        "/",
        run_history=False,
        enable_monitoring=False,
        mcp_server=False,
        ssr_mode=False,
        show_error=False,
        # Or a folder with a dotfile fails. The route that serves files is closed.
        allowed_paths=[str(cache)],
        max_file_size=upload_bytes,
        app_kwargs={"telemetry": _NO_TELEMETRY, "middleware": [Middleware(OnlyWhatPagesUse, cache)]},
        head_paths=[_COOKIE_CHECK] if workspace.settings.demo else [],
        **launch_options(),
    )


async def _keep_sweeping(cache: Path) -> None:
    while True:
        await asyncio.sleep(_SWEEP_SECONDS)
        await asyncio.to_thread(discard_waiting, cache, _UNREAD_SECONDS)


async def _expected(_: Request, error: SuremedError) -> JSONResponse:
    status = next((code for kind, code in _STATUS.items() if isinstance(error, kind)), 503)
    return JSONResponse({"detail": str(error)}, status)


async def _malformed(_: Request, error: RequestValidationError) -> JSONResponse:
    """One line, like every other error. FastAPI's own answer would echo the input."""
    problems = dict.fromkeys(f"{_field(problem['loc'])}: {problem['msg']}" for problem in error.errors())
    return JSONResponse({"detail": "; ".join(problems)}, 422)


def _field(location: tuple[str | int, ...]) -> str:
    return [part for part in location if isinstance(part, str)][-1]
