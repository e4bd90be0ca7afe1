"""Starting and stopping the server."""

import ctypes
import errno
import math
import os
import platform
import signal
import socket
import sys
import threading
import time
import webbrowser
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn
from urllib.parse import urlencode

import uvicorn

from storage.scratch import scratch_folder
from suremed.bundle.folder import Bundle
from suremed.domain.errors import InputError, SuremedError
from ui.settings import Settings
from ui.web.server.logins import Logins, is_loopback
from ui.web.server.logs import keep_patients_out_of_logs
from ui.workflow.access import Reader
from ui.workflow.demo.films import missing_films
from ui.workflow.links import hospital_links
from ui.workflow.shared_pipeline import LoadPipeline
from ui.workflow.workspace import Workspace

_GRACE_SECONDS = 2
"""How long open requests get at shutdown. A page's event stream never ends by itself."""

_M_ARENA_MAX = -8
"""From glibc's malloc.h. By default each thread keeps what it frees, which adds up to hundreds of MB."""


class Server:
    """An app on a socket that already listens, so a browser may connect before `run`."""

    def __init__(self, workspace: Workspace, cache: Path, listener: socket.socket) -> None:
        from ui.web.application import create_app  # Gradio takes seconds to import.

        self.workspace = workspace
        self.dicom_port: int | None = None
        host, port = listener.getsockname()[:2]
        host = "localhost" if host in ("0.0.0.0", "::") else host
        self.url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
        self._listener = listener
        self._logins = Logins(workspace)
        config = uvicorn.Config(
            create_app(workspace, cache, self._logins),
            log_config=None,
            access_log=False,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        self._uvicorn = uvicorn.Server(config)

    def link(self, *, once: bool = False) -> str:
        """The address to open. Where nobody logs in, it carries the token, or one that works `once`."""
        if self.workspace.settings.demo or self._logins.required():
            return self.url
        token = self._logins.single_use_token() if once else self._logins.token
        return f"{self.url}/?{urlencode({'token': token})}"

    def run(self) -> None:
        """Answer requests until `stop`, Ctrl-C or SIGTERM."""
        # A save makes dozens of short queries, and after each it waits this long for a busy thread to yield.
        sys.setswitchinterval(0.001)
        self._uvicorn.run([self._listener])

    def stop(self) -> None:
        self._uvicorn.should_exit = True


@contextmanager
def open_server(
    settings: Settings, *, studies: Path | None = None, load_pipeline: LoadPipeline | None = None
) -> Iterator[Server]:
    """Open the data, add the demo patients and any public `studies`, and start loading the models."""
    if settings.bundle:
        Bundle(settings.bundle)  # A mistyped folder fails now, not in the background.
    with scratch_folder(settings.run_dir) as folder:
        cache = folder / "uploads"
        cache.mkdir()
        settings = settings.detached(folder / "demo") if settings.demo else settings
        with Workspace(settings, load_pipeline) as workspace, _listen(workspace) as listener:
            workspace.imports.demo()
            if studies:
                _add_public(workspace, studies)
            server = Server(workspace, cache, listener)
            workspace.start()
            with hospital_links(workspace) as server.dicom_port:
                yield server


def _add_public(workspace: Workspace, studies: Path) -> None:
    from ui.space import public_studies

    owner = Reader(workspace.settings.reader)
    for name, case, credit in public_studies(studies):
        workspace.imports.case(owner, case, patient_id=name, study_key=name, public=True, credit=credit)


def _listen(workspace: Workspace) -> socket.socket:
    host, port = workspace.settings.host, workspace.settings.port
    if not (is_loopback(host) or workspace.settings.demo or workspace.accounts.names()):
        raise SuremedError(
            f"other machines could reach {host or 'this address'}, so readers must log in: "
            "add an account with `suremed user add NAME`, or serve the demo with --demo"
        )
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        busy = error.errno == errno.EADDRINUSE
        cause = "the port is in use; is SURE-Med already running?" if busy else "cannot listen there."
        raise InputError(f"{host}:{port}", f"{cause} Choose another with --host or --port") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio sets it only on its own sockets.
    return listener


def serve(settings: Settings, *, studies: Path | None = None, open_browser: bool = False) -> NoReturn:
    """Serve until Ctrl-C or SIGTERM, then end the process."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # At the exit below, a helper process frees the parsers' locks, and would warn that it had to.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
    if cores := os.environ.get("CPU_CORES"):  # A Space's share. torch would count all of its host's cores.
        for variable in ("OMP_NUM_THREADS", "MKL_NUM_THREADS"):
            os.environ.setdefault(variable, str(math.ceil(float(cores))))
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 2)
    keep_patients_out_of_logs()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Unwind, so that uploads are deleted.
    with suppress(KeyboardInterrupt), open_server(settings, studies=studies) as server:
        print(f"SURE-Med is at {server.link()}", flush=True)
        if server.dicom_port:
            _say(f"Receiving studies as SUREMED at {settings.dicom_host}:{server.dicom_port}.")
        if settings.demo:
            _say("Demo mode: there is no login, and nothing is kept. Do not upload real patient data.")
        elif not is_loopback(settings.host):
            _say("This port is not encrypted. Let readers reach it only through an HTTPS proxy.")
        if missing_films(settings.films_dir):
            _say("The demo's films are not here. To add its patients, run `suremed demo fetch`.")
        threading.Thread(target=_report_models, args=[server.workspace], daemon=True).start()
        if open_browser:
            # Any user of the machine can read the browser's command line, so its link works only once.
            threading.Thread(target=webbrowser.open, args=[server.link(once=True)], daemon=True).start()
        server.run()
    # All is saved and closed, but a thread may still be inside torch, which aborts an ordinary exit.
    os._exit(0)


def launch(studies: Path | None = None) -> None:
    """The entry point of `app.py`. Spaces gives the address through Gradio's variables."""
    given = {
        name: os.environ[variable]
        for name, variable in (("host", "GRADIO_SERVER_NAME"), ("port", "GRADIO_SERVER_PORT"))
        if variable in os.environ and f"SUREMED_{name.upper()}" not in os.environ
    }
    try:
        serve(Settings.from_flags(Namespace(**given)), studies=studies)
    except (SuremedError, OSError) as error:
        _say(f"suremed: {error}")
        sys.exit(2)


def _report_models(workspace: Workspace) -> None:
    _say("Loading the models. The pages work meanwhile; press Ctrl-C to stop.")
    while not (state := workspace.model.state).ready and not state.error:
        time.sleep(0.2)
    _say("The models are ready." if state.ready else f"No drafts can be written: {state.error}")


def _say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
