"""A real Orthanc and a scripted stand-in for one, both on loopback."""

import json
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
import requests

PLUGIN = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")
USER, PASSWORD = "reader", "test-password"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Orthanc:
    def __init__(self, folder):
        self.binary = shutil.which("Orthanc") or shutil.which("Orthanc", path="/usr/sbin")
        if not self.binary or not PLUGIN.exists():
            pytest.skip("needs the orthanc and orthanc-dicomweb packages")
        port = free_port()
        self.root = f"http://127.0.0.1:{port}"
        self.url = f"{self.root}/dicom-web"
        self.settings = {"pacs_url": self.url, "pacs_user": USER, "pacs_password": PASSWORD}
        self.configuration = folder / "orthanc.json"
        configuration = {
            "HttpPort": port,
            "RemoteAccessAllowed": False,
            "DicomServerEnabled": False,
            "AuthenticationEnabled": True,
            "RegisteredUsers": {USER: PASSWORD},
            "StorageDirectory": str(folder / "storage"),
            "IndexDirectory": str(folder / "storage"),
            "DefaultEncoding": "Utf8",
            "SyncStorageArea": False,
            "Plugins": [str(PLUGIN)],
        }
        self.configuration.write_text(json.dumps(configuration))

    def start(self):
        self.process = subprocess.Popen([self.binary, self.configuration], stderr=subprocess.DEVNULL)
        while self.process.poll() is None:
            with suppress(requests.ConnectionError):
                return self.rest("GET", "system")
            time.sleep(0.05)
        pytest.fail("Orthanc did not start")

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def rest(self, method, path, **options):
        """Orthanc's own API, which shares no code with the client under test."""
        with requests.Session() as session:
            session.trust_env = False
            response = session.request(method, f"{self.root}/{path}", auth=(USER, PASSWORD), **options)
        response.raise_for_status()
        return response

    def add(self, *files):
        for data in files:
            self.rest("POST", "instances", data=data)

    def reports(self):
        """The SR files that it holds."""
        found = self.rest(
            "POST", "tools/find", json={"Level": "Instance", "Query": {"Modality": "SR"}}
        ).json()
        return [self.rest("GET", f"instances/{instance}/file").content for instance in found]

    def clear(self):
        for patient in self.rest("GET", "patients").json():
            self.rest("DELETE", f"patients/{patient}")


@contextmanager
def scripted(answer):
    """Yield the URL of a server that calls `answer(request)` for (status, body) or (status, body, headers).

    The request has `command`, `headers` and `query`. A body that is not bytes is sent as DICOM JSON.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.query = dict(parse_qsl(urlsplit(self.path).query))
            status, body, *extra = answer(self)
            data = body if isinstance(body, bytes) else json.dumps(body).encode()
            headers = {"Content-Type": "application/dicom+json", "Content-Length": len(data)}
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in (headers | dict(*extra)).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(data)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/dicom-web"
        finally:
            server.shutdown()
