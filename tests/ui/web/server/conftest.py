import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.fakes import radiograph
from tests.ui.web.server import probe as probe_pages
from tests.ui.web.servers import ProcessServer


@pytest.fixture
def probe(serve, monkeypatch):
    """Like `serve`, with the probe's pages and tiny demo images."""
    monkeypatch.setattr("ui.workflow.demo.patients.read_radiograph", lambda _path: radiograph())
    monkeypatch.setattr("ui.web.application.build_pages", probe_pages.build_pages)
    return serve


@pytest.fixture
def guarded(probe):
    """A server with the one account `ada`."""
    server = probe()
    server.workspace.accounts.add("ada", probe_pages.PASSWORD)
    return server


@pytest.fixture
def probe_process(tmp_path):
    server = ProcessServer(tmp_path / "data", {}, [sys.executable, "-m", probe_pages.__name__])
    try:
        server.start()
        yield server
    finally:
        server.stop()


@pytest.fixture
def elsewhere():
    """Another web site, on loopback. It serves `.html`, and lists in `.asked` what it was asked for."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            site.asked.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(site.html.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        site.asked, site.html, site.url = [], "", f"http://localhost:{site.server_port}"
        threading.Thread(target=site.serve_forever, args=[0.01], daemon=True).start()
        yield site
        site.shutdown()
