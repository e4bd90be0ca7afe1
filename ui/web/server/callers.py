"""Who is calling: a login, a named reader on loopback, or a visitor to the demo."""

import os
import secrets
from urllib.parse import unquote

import gradio as gr
from starlette.requests import Request

from ui.workflow.access import Reader

READER_COOKIE = "suremed_reader"
VISITOR_COOKIE = "suremed_visitor"


def caller(request: gr.Request | Request) -> Reader:
    """The reader that the gate admitted."""
    return request.state.reader


def named_reader(request: Request, default: str) -> Reader:
    """With no accounts, readers say who they are and nobody checks."""
    return Reader(unquote(request.cookies.get(READER_COOKIE, "")) or default)


def client_address(request: Request) -> str:
    return request.client.host if request.client else ""


def new_visitor(request: Request) -> tuple[str, str]:
    """A visitor's secret token, and the Set-Cookie value that hands it to the browser.

    A Space is shown in a frame of another site, where browsers keep only partitioned cookies.
    Starlette can write that attribute only from Python 3.14.
    """
    token = secrets.token_urlsafe(32)
    framed = "SPACE_ID" in os.environ or request.url.scheme == "https"
    scope = "SameSite=None; Secure; Partitioned" if framed else "SameSite=Lax"
    return token, f"{VISITOR_COOKIE}={token}; Path=/; HttpOnly; {scope}"
