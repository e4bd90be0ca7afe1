"""Servers on a free loopback port: in a thread with a fake pipeline, or as the real command."""

import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlsplit

import httpx

from tests.fakes import FakePipeline
from ui.settings import Settings
from ui.web.run import open_server

ROOT = Path(__file__).parents[3]
TOKEN = "the-token-of-every-test"
PATIENCE = 600
"""Seconds after which a wait is a failure. Nothing should come near it."""


def wait_for(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


def find_chromium():
    return shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


class _Server:
    url: str

    @property
    def link(self):
        """What a reader opens first."""
        return f"{self.url}/?token={TOKEN}"

    def __init__(self, data_dir, settings):
        self.data_dir = data_dir
        self._settings = {"data_dir": data_dir, "port": 0, "token": TOKEN} | settings

    def restart(self):
        """Stop, and start again on the same port and data."""
        self.stop()
        self._settings["port"] = urlsplit(self.url).port
        self.start()

    def client(self, token=TOKEN, headers=None, **options):
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        return httpx.Client(base_url=self.url, headers=headers, timeout=PATIENCE, trust_env=False, **options)


class ThreadServer(_Server):
    """Gradio has one upload folder in a process, so only the latest of these takes uploads."""

    def __init__(self, data_dir, settings, pipeline=None, studies=None):
        super().__init__(data_dir, settings)
        self.pipeline = pipeline or FakePipeline()
        self._studies = studies
        self._running = ExitStack()

    def start(self):
        opening = open_server(
            Settings(**self._settings), studies=self._studies, load_pipeline=self.pipeline.load
        )
        server = self._running.enter_context(opening)
        self.url, self.workspace = server.url, server.workspace
        thread = threading.Thread(target=server.run, daemon=True)
        thread.start()
        self._running.callback(thread.join)
        self._running.callback(server.stop)
        with self.client() as client:
            client.get("/theme.css").raise_for_status()

    def stop(self):
        self._running.close()


class ProcessServer(_Server):
    def __init__(self, data_dir, settings, command=(sys.executable, "-m", "ui.cli.main", "serve"), cwd=ROOT):
        super().__init__(data_dir, settings)
        self._command, self._cwd = command, cwd
        self._log = data_dir.with_suffix(".log")

    def start(self):
        variables = {f"SUREMED_{k.upper()}": str(v) for k, v in self._settings.items() if v is not None}
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                self._command, cwd=self._cwd, env=os.environ | variables, stdout=log, stderr=log
            )
        self.printed = self.wait_for_line("SURE-Med is at ").split()[-1]
        self.url = self.printed.partition("/?")[0]

    def wait_for_line(self, beginning):
        def line():
            assert self.process.poll() is None, self.log()
            return next((line for line in self.log().splitlines() if line.startswith(beginning)), None)

        return wait_for(line, repr(beginning))

    def log(self):
        """Everything that the process has printed since it last started."""
        return self._log.read_text()

    def stop(self):
        self.process.terminate()
        self.process.wait(PATIENCE)
