"""A real Orthanc, a scripted stand-in for one, and a RIS's listener, all on loopback."""

import json
import re
import shutil
import socket
import socketserver
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
import requests
from hl7apy.parser import parse_message

PLUGIN = Path("/usr/share/orthanc/plugins/libOrthancDicomWeb.so")
USER, PASSWORD = "reader", "test-password"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Orthanc:
    def __init__(self, folder, **configured):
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
        } | configured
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


def read_hl7(data):
    """By hl7apy, which shares no code with the writer, and validates against the standard's own tables."""
    message = parse_message(data.decode())
    message.validate()
    return message


def hl7_text(message, code):
    """The lines under one LOINC code."""
    results = (
        group.obx for group in message.oru_r01_patient_result.oru_r01_order_observation.oru_r01_observation
    )
    lines = (obx.obx_5.to_er7() if obx.obx_5 else "" for obx in results if obx.obx_3.ce_1.to_er7() == code)
    characters = dict(zip("FSTRE", "|^&~\\", strict=True))
    return re.sub(r"\\([FSTRE])\\", lambda escape: characters[escape[1]], "\n".join(lines))


def accept(control_id, code="AA"):
    return f"\x0bMSH|^~\\&|RIS||||20250301||ACK|1|P|2.5\rMSA|{code}|{control_id}\r\x1c\r".encode()


@contextmanager
def ris(answer=accept):
    """Yield an MLLP listener with an `address`, its `messages`, and `answer(control_id)`, giving bytes."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            data = b""
            while not data.endswith(b"\x1c\r") and (more := self.request.recv(4096)):
                data += more
            assert data.startswith(b"\x0b")
            server.messages.append(data[1:-2])
            for byte in server.answer(data.split(b"|")[9].decode()):
                self.request.sendall(bytes([byte]))

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.address, server.messages, server.answer = f"127.0.0.1:{server.server_address[1]}", [], answer
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
