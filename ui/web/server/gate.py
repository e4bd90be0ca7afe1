"""The one check that every request passes: where it comes from, and who sent it."""

import base64
from urllib.parse import quote, unquote, urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from storage.errors import StorageError
from ui.settings import Settings
from ui.web.server.callers import VISITOR_COOKIE, client_address, named_reader, new_visitor
from ui.web.server.links import LOGIN
from ui.web.server.login_page import LOGOUT
from ui.web.server.logins import SESSION_COOKIE, Logins, is_loopback
from ui.workflow.access import Reader

STATIC_ROUTE = "/suremed/static"
_CODE = (
    "/assets/",
    "/static/",
    "/svelte/",
    f"{STATIC_ROUTE}/",
    "/theme.css",
    "/favicon.ico",
    "/manifest.json",
)
"""Scripts, styles and icons: the same for everyone, so they need no login and may be cached."""
_HOST_HEADERS = ("host", "x-forwarded-host")

_POLICY = (
    "default-src 'self' data: blob:; script-src 'self' 'unsafe-inline' 'unsafe-eval' blob:; "
    "style-src 'self' 'unsafe-inline'; object-src 'none'; base-uri 'self'; form-action 'self'"
)
"""Gradio needs inline code and eval. Nothing is loaded from another origin, or sent to one."""


class Gate:
    """ASGI middleware. It leaves the reader in `request.state`, where `callers.caller` finds it."""

    def __init__(self, app: ASGIApp, settings: Settings, logins: Logins) -> None:
        self._app = app
        self._settings = settings
        self._logins = logins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope)
        headers = self._headers(scope["path"])

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(headers)
            await send(message)

        app = self._app
        try:
            _refuse_other_sites(request)
            if not scope["path"].startswith(_CODE):
                request.state.reader = await self._admit(request, headers)
        except HTTPException as refusal:
            app = _answer(request, refusal)
        except StorageError as error:
            app = _answer(request, HTTPException(503, str(error)))
        return await app(scope, receive, send_with_headers)

    def _headers(self, path: str) -> dict[str, str]:
        return {
            "Cache-Control": "no-cache" if path.startswith(_CODE) else "no-store",
            "Content-Security-Policy": _POLICY + ("" if self._settings.demo else "; frame-ancestors 'none'"),
            "Referrer-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
        }

    async def _admit(self, request: Request, headers: dict[str, str]) -> Reader | None:
        """The caller; None only on the login page. May add to the response's `headers`."""
        if self._settings.demo:
            return _visitor(request, headers)
        if not await run_in_threadpool(self._logins.required):
            _refuse_other_hosts(request)
            return self._admit_by_token(request, headers)
        if request.scope["path"] in (LOGIN, LOGOUT):
            return None
        if _is_api(request) and (basic := _basic_credentials(request)):
            await self._logins.check(*basic, client_address(request))
            return Reader(basic[0])
        if name := await run_in_threadpool(self._logins.name_of, request.cookies.get(SESSION_COOKIE, "")):
            return Reader(name)
        challenge = {"WWW-Authenticate": 'Basic realm="SURE-Med", charset="UTF-8"'}
        raise HTTPException(401, "Log in first.", challenge if _is_api(request) else None)

    def _admit_by_token(self, request: Request, headers: dict[str, str]) -> Reader | None:
        """Every user of a machine can reach its ports, so only the API, which reads no record, is open."""
        cookie = f"suremed_token_{request.scope['server'][1]}"  # All ports of a host share their cookies.
        if self._logins.redeem(request.query_params.get("token", "").strip()):
            headers["Set-Cookie"] = f"{cookie}={quote(self._logins.token)}; Path=/; HttpOnly; SameSite=Lax"
            if _is_page_load(request):
                raise HTTPException(303, headers={"Location": "/"})  # The token leaves the address bar.
        elif not (
            self._logins.is_token(unquote(request.cookies.get(cookie, "")))
            or self._logins.is_token(request.headers.get("authorization", "").removeprefix("Bearer "))
            or _is_api(request)
        ):
            if request.method == "GET" and request.scope["path"] == LOGIN:
                return None
            raise HTTPException(401, "Open the link that `suremed serve` printed. It carries a token.")
        return named_reader(request, self._settings.reader)


def _visitor(request: Request, headers: dict[str, str]) -> Reader:
    if token := request.cookies.get(VISITOR_COOKIE):
        return Reader.visiting(f"browser {token}")
    if _is_api(request):
        return Reader.visiting(f"address {client_address(request)}")
    if request.scope["path"] != "/":
        raise HTTPException(403, "The demo needs a cookie. Open it in a tab of its own.")
    token, headers["Set-Cookie"] = new_visitor(request)
    return Reader.visiting(f"browser {token}")


def _basic_credentials(request: Request) -> tuple[str, str] | None:
    """Name and password, in UTF-8 as RFC 7617 allows. FastAPI's reader takes only ASCII."""
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    try:
        name, _, password = base64.b64decode(encoded).decode().partition(":")
    except ValueError:
        return None
    return (name, password) if scheme.lower() == "basic" else None


def _is_api(request: Request) -> bool:
    return request.scope["path"].startswith("/api/")


def _is_page_load(request: Request) -> bool:
    return request.method == "GET" and request.scope["path"] in ("/", LOGIN)


def _refuse_other_sites(request: Request) -> None:
    """Another site may link to the app, and no more. Another port of this host is another site."""
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        followed_link = _is_page_load(request) and headers.get("sec-fetch-mode") == "navigate"
        foreign = site not in ("same-origin", "none") and not followed_link
    else:  # Browsers send Sec-Fetch-Site over HTTPS and to loopback only.
        scheme, _, origin = headers.get("origin", "").lower().partition("://")
        usual = ":443" if scheme == "https" else ":80"  # which either header may leave out
        hosts = [headers[name].lower().removesuffix(usual) for name in _HOST_HEADERS if name in headers]
        foreign = "origin" in headers and origin.removesuffix(usual) not in hosts
    if foreign:
        raise HTTPException(403, "Requests from other web pages are refused.")


def _refuse_other_hosts(request: Request) -> None:
    """With no accounts, serve this machine alone: no proxy, and no name rebound to loopback."""
    try:
        host = urlsplit(f"//{request.headers.get('host', '')}").hostname or ""
    except ValueError:
        host = ""
    proxied = any(name in request.headers for name in ("forwarded", "x-forwarded-for", "x-forwarded-host"))
    if proxied or not is_loopback(host):
        raise HTTPException(
            403, "With no accounts, SURE-Med answers only at localhost. Add one with `suremed user add NAME`."
        )


def _answer(request: Request, refusal: HTTPException) -> Response:
    if refusal.status_code == 401 and _is_page_load(request):
        return RedirectResponse(LOGIN, 303)
    return JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
