"""The page where readers log in and out or, with no accounts, give the token or their name."""

from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Form, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from fastapi.templating import Jinja2Templates
from starlette.exceptions import HTTPException

from ui.web.server.callers import READER_COOKIE, caller, client_address, named_reader
from ui.web.server.links import LOGIN
from ui.web.server.logins import SESSION_COOKIE, Logins

LOGOUT = "/logout"
_MAX_NAME = 64
_YEAR = 365 * 24 * 3600
_templates = Jinja2Templates(Path(__file__).parent / "templates")


def login_routes(logins: Logins, default_reader: str) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    def page(request: Request, problem: HTTPException | None = None) -> Response:
        context = {
            "accounts": logins.required(),
            "admitted": caller(request) is not None,
            "wrong_token": "token" in request.query_params,
            "logged_in": logins.name_of(request.cookies.get(SESSION_COOKIE, "")),
            "reader": named_reader(request, default_reader).name,
            "max_name": _MAX_NAME,
            "problem": problem and problem.detail,
        }
        status, headers = (problem.status_code, problem.headers) if problem else (200, None)
        return _templates.TemplateResponse(request, "login.html", context, status, headers)

    @router.get(LOGIN)
    def show(request: Request) -> Response:
        return page(request)

    @router.post(LOGIN)
    async def log_in(
        request: Request, name: Annotated[str, Form()] = "", password: Annotated[str, Form()] = ""
    ) -> Response:
        name = name.strip()
        response = RedirectResponse("/", 303)
        try:
            if not name or len(name) > _MAX_NAME or not name.isprintable():
                raise HTTPException(400, f"Give a name of 1 to {_MAX_NAME} characters.")
            if await run_in_threadpool(logins.required):
                await logins.check(name, password, client_address(request))
                logins.close(request.cookies.get(SESSION_COOKIE, ""))
                token = await run_in_threadpool(logins.open, name)
                secure = request.url.scheme == "https"
                response.set_cookie(SESSION_COOKIE, token, httponly=True, secure=secure)
            else:
                response.set_cookie(READER_COOKIE, quote(name, safe=""), _YEAR, httponly=True)
        except HTTPException as problem:
            return await run_in_threadpool(page, request, problem)
        return response

    @router.post(LOGOUT)
    def log_out(request: Request) -> Response:
        logins.close(request.cookies.get(SESSION_COOKIE, ""))
        response = RedirectResponse(LOGIN, 303)
        response.delete_cookie(SESSION_COOKIE)
        return response

    return router
