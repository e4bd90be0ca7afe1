import os
from pathlib import Path
from unittest import mock

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.ui.web.desk import NO_TOUR
from tests.ui.web.servers import ProcessServer, ThreadServer, find_chromium

_PATIENCE_MS = int(os.environ.get("BROWSER_PATIENCE_MS", 60_000))


@pytest.fixture
def serve(tmp_path_factory):
    """Start a server on fresh data. Any other keyword is a field of `Settings`.

    By default it runs in a thread on a fake pipeline. `real=True` runs `suremed serve` itself.
    """
    servers = []

    def start(*, real=False, data_dir=None, pipeline=None, studies=None, **settings):
        data_dir = data_dir or tmp_path_factory.mktemp("server") / "data"
        if real:
            server = ProcessServer(data_dir, settings)
        else:
            server = ThreadServer(data_dir, settings, pipeline, studies)
        servers.append(server)
        server.start()
        return server

    with mock.patch.dict(os.environ):
        yield start
        for server in servers:
            server.stop()


@pytest.fixture
def rich_priors(monkeypatch):
    """For the fake pipeline: the demo's patients, with priors that need not be true of their film."""
    monkeypatch.setattr("ui.workflow.demo.patients.ASSETS", Path(__file__).with_name("records"))


@pytest.fixture(scope="module")
def chromium():
    """The system's Chromium. Playwright holds this thread's event loop, so it lasts only a module."""
    executable = find_chromium()
    if executable is None:
        pytest.skip("needs Chromium on the PATH")
    expect.set_options(timeout=_PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=["--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture
def browse(chromium, serve):
    """Open a server in a browser context of its own, as `reader` if given.

    The test fails if a page tries to reach any other origin. Depending on `serve` closes the
    pages before their servers stop.
    """
    contexts, strays = [], []

    def open_page(server, *, reader=None, password=None, first_visit=False, **options):
        def note(url):
            if not url.startswith((f"{server.url}/", "data", "blob")):
                strays.append(url)

        context = chromium.new_context(**{"viewport": {"width": 1600, "height": 1000}} | options)
        contexts.append(context)
        context.set_default_timeout(_PATIENCE_MS)
        context.on("request", lambda request: note(request.url))
        context.expose_function("noteBlocked", note)
        context.add_init_script("addEventListener('securitypolicyviolation', e => noteBlocked(e.blockedURI))")
        if not first_visit:
            context.add_init_script(NO_TOUR)
        page = context.new_page()
        if reader:
            context.request.get(server.link)
        page.goto(f"{server.url}/login" if reader else server.link)
        if reader:
            page.get_by_label("Name").fill(reader)
            if password:
                page.get_by_label("Password").fill(password)
            with page.expect_navigation():
                page.get_by_role("button").click()
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert strays == [], "a page reached outside its origin"
